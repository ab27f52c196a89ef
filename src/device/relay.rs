//! Passes on what a child prints, with the same care as our own messages.

use std::io::{self, BufRead, BufReader, PipeWriter, Read};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use crate::terminal::write_stderr;

/// A longer line is passed on in pieces.
const MAX_LINE_BYTES: u64 = 1 << 16;
/// A daemon that the child has started may hold the pipe open for ever.
const DRAIN_LIMIT: Duration = Duration::from_secs(1);

/// Drop it after the child has ended, and the child's last words come before our report of its end.
pub struct Relay {
    /// Nothing is sent: it disconnects when the pipe has been read to its end.
    finished: Receiver<()>,
}

impl Relay {
    /// What is written to the pipe goes to standard error.
    pub fn start() -> io::Result<(Self, PipeWriter)> {
        let (reader, writer) = io::pipe()?;
        let (running, finished) = mpsc::channel();
        std::thread::Builder::new().spawn(move || {
            copy_lines(BufReader::new(reader));
            drop(running);
        })?;
        Ok((Self { finished }, writer))
    }
}

fn copy_lines(mut reader: impl BufRead) {
    let mut line = Vec::new();
    while let Ok(1..) = reader
        .by_ref()
        .take(MAX_LINE_BYTES)
        .read_until(b'\n', &mut line)
    {
        write_stderr(&String::from_utf8_lossy(&line));
        line.clear();
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        let _ = self.finished.recv_timeout(DRAIN_LIMIT);
    }
}
