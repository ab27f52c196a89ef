//! A child process that Ctrl-C does not reach, since that would look like a crash, and that leaves
//! nothing behind.
//!
//! A process that is killed cannot clean up. So each child has a guard: a shell that waits for a
//! pipe from this process to close, then kills the child with all that it has started, and removes
//! its temporary folder.

use std::io::{self, PipeWriter, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use tempfile::TempDir;

/// A temporary folder, and at most one child, that outlive neither this value nor this process.
pub struct Guard {
    shell: Child,
    pipe: PipeWriter,
    folder: TempDir,
}

impl Guard {
    pub fn start() -> Result<Self> {
        let folder = tempfile::Builder::new()
            .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700))
            .tempdir()
            .context(
                "cannot make a temporary folder; set TMPDIR to a folder that you can write to",
            )?;
        let (reader, pipe) = io::pipe()?;
        let mut command = Command::new("/bin/sh");
        command
            .args(["-c", include_str!("guard.sh"), "guard"])
            .arg(folder.path())
            .env_clear();
        // In a group of its own, it survives a signal to ours.
        command
            .process_group(0)
            .stdin(reader)
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let shell = command.spawn().context("cannot start /bin/sh")?;
        Ok(Self {
            shell,
            pipe,
            folder,
        })
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// The folder is the child's `TMPDIR`. The command must not be started again.
    pub fn spawn(self, command: &mut Command) -> Result<Detached> {
        let mut pipe = self.pipe.try_clone()?;
        // The child names itself, so that there is no moment at which it runs unguarded. SAFETY:
        // formatting an integer takes no lock and allocates nothing, and getpid and write are
        // async-signal-safe.
        unsafe { command.pre_exec(move || writeln!(pipe, "{}", std::process::id())) };
        let child = command
            .process_group(0)
            .env("TMPDIR", self.folder())
            .spawn()?;
        Ok(Detached {
            child,
            guard: Some(self),
        })
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        // These fail only if someone has killed the shell.
        let _ = self.pipe.write_all(b"\n");
        let _ = self.shell.wait();
    }
}

/// Drop it soon after the child has ended, since its id is then free for another process.
pub struct Detached {
    child: Child,
    /// `None` only while it is dropped.
    guard: Option<Guard>,
}

impl Detached {
    /// The command must not be started again.
    pub fn spawn(command: &mut Command) -> Result<Self> {
        Guard::start()?.spawn(command)
    }

    /// `None` if `stop`, which is asked once a `period`, says so before the child ends.
    pub fn wait_until(
        &mut self,
        period: Duration,
        stop: impl Fn() -> bool,
    ) -> io::Result<Option<ExitStatus>> {
        loop {
            match self.child.try_wait()? {
                None if !stop() => std::thread::sleep(period),
                status => return Ok(status),
            }
        }
    }
}

impl Drop for Detached {
    fn drop(&mut self) {
        drop(self.guard.take());
        // In case the guard itself was killed. These fail only if the child has been reaped
        // already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_child_outlives_the_thread_that_started_it() {
        let start = || Detached::spawn(Command::new("sleep").arg("0.3")).unwrap();
        let mut child = std::thread::spawn(start).join().unwrap();
        let status = child
            .wait_until(Duration::from_millis(10), || false)
            .unwrap();
        assert!(status.unwrap().success());
    }
}
