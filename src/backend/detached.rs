//! A child process that Ctrl-C does not reach, since that would look like a crash, and that never outlives its owner.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::time::Duration;

pub struct Detached(Child);

impl Detached {
    /// The child also ends with the calling thread.
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        // SAFETY: prctl is async-signal-safe, and takes no pointer here.
        unsafe {
            command.process_group(0).pre_exec(|| match libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) {
                0 => Ok(()),
                _ => Err(io::Error::last_os_error()),
            })
        };
        command.spawn().map(Self)
    }

    pub fn wait(&mut self) -> io::Result<ExitStatus> {
        self.0.wait()
    }

    /// `None` if `stop`, which is asked once a `period`, says so before the child ends.
    pub fn wait_until(mut self, period: Duration, stop: impl Fn() -> bool) -> io::Result<Option<ExitStatus>> {
        loop {
            match self.0.try_wait()? {
                None if !stop() => std::thread::sleep(period),
                status => return Ok(status),
            }
        }
    }
}

/// Ends the child with all that it has started.
impl Drop for Detached {
    fn drop(&mut self) {
        if let Ok(None) = self.0.try_wait() {
            // SAFETY: it takes no pointer. The child leads its group and has not been reaped, so no other has this id.
            unsafe { libc::killpg(self.0.id() as libc::pid_t, libc::SIGKILL) };
            // It fails only if the child has been reaped already.
            let _ = self.0.wait();
        }
    }
}
