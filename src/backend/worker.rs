//! A child process that does the work which may crash or hang.
//!
//! Requests and replies are lines of JSON on a socket, which is the child's standard input. Arrays go through shared
//! memory, whose path is the child's last argument.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use memmap2::MmapMut;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Detached, Fault};

/// Room for the largest batch. Only the pages in use take memory.
const SHARED_BYTES: u64 = 256 << 20;

#[derive(Serialize, Deserialize)]
pub enum Reply<T> {
    Done(T),
    Fault(Fault),
    Error(String),
}

impl<T> From<Result<T>> for Reply<T> {
    fn from(result: Result<T>) -> Self {
        result.map_or_else(
            |error| error.downcast().map_or_else(|error| Reply::Error(format!("{error:#}")), Reply::Fault),
            Reply::Done,
        )
    }
}

pub struct Worker {
    child: Detached,
    channel: BufReader<UnixStream>,
    pub shared: MmapMut,
    _shared_file: File,
}

impl Worker {
    pub fn spawn(mut command: Command) -> Result<Self> {
        // SAFETY: the name is a C string, and a descriptor that is not -1 is new, so the file owns it.
        let file = match unsafe { libc::memfd_create(c"ulpfuzz".as_ptr(), libc::MFD_CLOEXEC) } {
            -1 => return Err(io::Error::last_os_error()).context("cannot make shared memory"),
            descriptor => unsafe { File::from_raw_fd(descriptor) },
        };
        file.set_len(SHARED_BYTES)?;
        let (ours, theirs) = UnixStream::pair()?;
        command.arg(format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd()));
        let child = Detached::spawn(command.stdin(OwnedFd::from(theirs)).stdout(io::stderr()))
            .with_context(|| format!("cannot start {}", command.get_program().display()))?;
        Ok(Self { child, channel: BufReader::new(ours), shared: map(&file)?, _shared_file: file })
    }

    /// After a [`Fault`] other than `Unsupported`, the worker is of no more use.
    pub fn request<T: DeserializeOwned>(&mut self, request: &impl Serialize, limit: Duration) -> Result<T> {
        let mut line = serde_json::to_string(request)? + "\n";
        self.channel.get_ref().set_read_timeout(Some(limit))?;
        let sent = self.channel.get_mut().write_all(line.as_bytes());
        line.clear();
        match sent.and_then(|()| self.channel.read_line(&mut line)) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => Err(Fault::Hang.into()),
            Ok(0) | Err(_) => {
                Err(Fault::Crash(format!("the process that ran it ended with {}", self.child.wait()?)).into())
            }
            Ok(_) => match serde_json::from_str(&line)? {
                Reply::Done(value) => Ok(value),
                Reply::Fault(fault) => Err(fault.into()),
                Reply::Error(message) => Err(anyhow!(message)),
            },
        }
    }
}

pub fn map(file: &File) -> Result<MmapMut> {
    // SAFETY: only a worker and its parent map the file, and they take turns: each touches it only while the other waits.
    unsafe { MmapMut::map_mut(file) }.context("cannot map shared memory")
}
