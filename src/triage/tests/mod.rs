//! Verdicts and causes, on emulated devices.

mod conformant;
mod declared;
mod liberties;
mod planted;
