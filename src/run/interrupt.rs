//! Whether a signal has asked this process to finish the work in hand, and start no more.

use std::sync::atomic::{AtomicBool, Ordering};

/// Only the command line sets it. A program that calls the library keeps its own signals.
pub static INTERRUPTED: AtomicBool = AtomicBool::new(false);

pub fn is_interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}
