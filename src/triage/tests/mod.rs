//! Verdicts and causes, on emulated devices.

mod conformant;
mod declared;
mod device_culprits;
mod kernel_culprits;
mod liberties;
mod planted;
