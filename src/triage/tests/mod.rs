//! Verdicts and causes, on emulated devices.

mod conformant;
mod liberties;
mod planted;
