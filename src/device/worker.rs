//! A child process that does the work which may crash or hang.
//!
//! Requests and replies are lines of JSON on a socket, which is the child's standard input. Arrays
//! go through shared memory, whose path is the child's last argument.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use memmap2::MmapMut;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::error::{DeviceError, DeviceResult, Fault, Refusal};
use super::relay::Relay;
use crate::process::{Detached, Guard};

/// Room for the largest batch. Only the pages in use take memory.
const SHARED_BYTES: u64 = 256 << 20;
const POLL_PERIOD: Duration = Duration::from_millis(1);

#[derive(Serialize, Deserialize)]
pub enum Reply<T> {
    Done(T),
    Refusal(Refusal),
    Fault(Fault),
    Error(String),
}

impl<T> From<DeviceResult<T>> for Reply<T> {
    fn from(result: DeviceResult<T>) -> Self {
        match result {
            Ok(value) => Reply::Done(value),
            Err(DeviceError::Refusal(refusal)) => Reply::Refusal(refusal),
            Err(DeviceError::Fault(fault)) => Reply::Fault(fault),
            Err(DeviceError::Other(error)) => Reply::Error(format!("{error:#}")),
        }
    }
}

impl<T> From<Result<T>> for Reply<T> {
    fn from(result: Result<T>) -> Self {
        result.map_err(DeviceError::Other).into()
    }
}

/// Where a running child finds a further connection.
#[derive(Serialize, Deserialize)]
pub struct Address {
    pub socket: PathBuf,
    pub shared: PathBuf,
}

struct WorkerProcess {
    process: Detached,
    /// After the process, so that it is dropped after it.
    _messages: Relay,
}

pub struct Worker {
    /// `None` if the process is not this worker's own child, and once the child has ended.
    child: Option<WorkerProcess>,
    channel: BufReader<UnixStream>,
    pub shared: MmapMut,
    _shared_file: File,
}

impl Worker {
    pub fn spawn(mut command: Command) -> Result<Self> {
        let (file, path) = shared_memory()?;
        let (ours, theirs) = UnixStream::pair()?;
        let (relay, messages) = Relay::start()?;
        command
            .arg(path)
            .stdin(OwnedFd::from(theirs))
            .stdout(messages.try_clone()?)
            .stderr(messages);
        let process = Detached::spawn(&mut command);
        let program = command.get_program().to_owned();
        // It holds the child's end of the relay's pipe open.
        drop(command);
        let process = process.with_context(|| format!("cannot start {}", program.display()))?;
        let child = WorkerProcess {
            process,
            _messages: relay,
        };
        Ok(Self {
            child: Some(child),
            channel: BufReader::new(ours),
            shared: map(&file)?,
            _shared_file: file,
        })
    }

    /// A worker that is no child of ours, and the path by which it can open the shared memory.
    pub fn over(channel: UnixStream) -> Result<(Self, PathBuf)> {
        let (file, path) = shared_memory()?;
        let worker = Self {
            child: None,
            channel: BufReader::new(channel),
            shared: map(&file)?,
            _shared_file: file,
        };
        Ok((worker, path))
    }

    /// A further connection to the same child, which must make it before it answers `invitation`.
    pub fn guest<R: Serialize>(
        &mut self,
        invitation: impl FnOnce(Address) -> R,
        limit: Duration,
    ) -> Result<Self> {
        let guard = Guard::start()?;
        let socket = guard.folder().join("socket");
        let (file, shared) = shared_memory()?;
        let listener = UnixListener::bind(&socket)?;
        self.request::<()>(&invitation(Address { socket, shared }), limit)
            .map_err(DeviceError::into_error)?;
        Ok(Self {
            child: None,
            channel: BufReader::new(listener.accept()?.0),
            shared: map(&file)?,
            _shared_file: file,
        })
    }

    /// After a [`Fault`], the worker is of no more use.
    pub fn request<T: DeserializeOwned>(
        &mut self,
        request: &impl Serialize,
        limit: Duration,
    ) -> DeviceResult<T> {
        match self.exchange(request, limit)? {
            Reply::Done(value) => Ok(value),
            Reply::Refusal(refusal) => Err(refusal.into()),
            Reply::Fault(fault) => Err(fault.into()),
            Reply::Error(message) => Err(anyhow!(message).into()),
        }
    }

    /// A child that dies or stays silent has replied with that fault.
    fn exchange<T: DeserializeOwned>(
        &mut self,
        request: &impl Serialize,
        limit: Duration,
    ) -> Result<Reply<T>> {
        let question = serde_json::to_string(request)? + "\n";
        self.channel.get_ref().set_read_timeout(Some(limit))?;
        let sent = self.channel.get_mut().write_all(question.as_bytes());
        let mut answer = String::new();
        match sent.and_then(|()| self.channel.read_line(&mut answer)) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(Reply::Fault(Fault::Hang)),
            Ok(0) | Err(_) => self.wait_for_end(limit).map(Reply::Fault),
            Ok(_) => Ok(serde_json::from_str(&answer)?),
        }
    }

    /// What became of a child that has closed the connection.
    fn wait_for_end(&mut self, limit: Duration) -> Result<Fault> {
        let mut child = self.child.take().context("the connection was closed")?;
        let end = Instant::now() + limit;
        Ok(
            match child
                .process
                .wait_until(POLL_PERIOD, || Instant::now() >= end)?
            {
                Some(status) => {
                    Fault::Crash(format!("the process that ran it ended with {status}"))
                }
                None => Fault::Hang,
            },
        )
    }
}

/// New memory, and the path by which a child opens it.
fn shared_memory() -> Result<(File, PathBuf)> {
    // SAFETY: the name is a C string.
    let descriptor = unsafe { libc::memfd_create(c"ulpfuzz".as_ptr(), libc::MFD_CLOEXEC) };
    if descriptor == -1 {
        return Err(io::Error::last_os_error()).context("cannot make shared memory");
    }
    // SAFETY: the descriptor is new, so nothing else owns it.
    let file = unsafe { File::from_raw_fd(descriptor) };
    file.set_len(SHARED_BYTES)?;
    let path = format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd());
    Ok((file, path.into()))
}

pub fn map(file: &File) -> Result<MmapMut> {
    // SAFETY: the file has no name, and only a worker and its parent open it. Neither resizes it.
    // They take turns: the worker touches it only between a request and its reply, and the parent
    // drops a worker whose reply never came. A broken driver or a user's Python could write out of
    // turn. Any bytes are valid results, though, and no index or length is read from this memory.
    unsafe { MmapMut::map_mut(file) }.context("cannot map shared memory")
}
