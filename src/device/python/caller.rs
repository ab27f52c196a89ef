//! The Python process that has started this one with `ulpfuzz.check`, and runs its own function.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use anyhow::{Result, anyhow};

use super::protocol::PythonRequest;
use crate::device::DeviceError;
use crate::device::worker::Worker;

/// The caller cannot be killed and started again, so it ends a call that hangs itself.
pub const NO_LIMIT: Duration = Duration::MAX;

/// A process has one caller, so its threads take turns.
static CALLER: OnceLock<Arc<Mutex<Worker>>> = OnceLock::new();

/// From now on every framework is run by the process at the other end of standard input, which is a
/// socket. With no `hang_limit`, a call may compile, or wait in a debugger, for as long as it likes.
pub fn attach_caller(hang_limit: Option<Duration>) -> Result<()> {
    let channel = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let (mut worker, shared) = Worker::over(channel)?;
    let request = PythonRequest::Attach {
        shared: &shared,
        hang_limit: hang_limit.map(|limit| limit.as_secs_f64()),
    };
    worker
        .request::<()>(&request, NO_LIMIT)
        .map_err(DeviceError::into_error)?;
    CALLER
        .set(Arc::new(Mutex::new(worker)))
        .map_err(|_| anyhow!("a caller is attached already"))
}

pub fn attached() -> Option<Arc<Mutex<Worker>>> {
    CALLER.get().cloned()
}
