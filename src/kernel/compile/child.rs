//! Runs a compiler or the validator in a forked copy of this process.
//!
//! glslang recurses as deeply as its input nests, expands macros without bound, and aborts when an
//! assertion fails. None of that can be caught in the process where it happens. A fork needs no
//! program to be installed.

use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::process::ExitStatus;
use std::sync::{PoisonError, RwLock};
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::LimitError;

const STACK_MIB: usize = 64;
const MEMORY_MIB: u64 = 256;
/// Of the processor, so that a busy machine refuses nothing more.
const SECONDS: libc::rlim_t = 5;
/// For a child that waits, and so uses no processor time.
const WALL_LIMIT: Duration = Duration::from_secs(120);
const WATCH_PERIOD: Duration = Duration::from_millis(10);

/// Gives what `work` returns, or a [`LimitError`]. Every other thread that takes a lock which
/// `work` needs must hold `lock` while it does.
pub fn run<T>(tool: &'static str, lock: &RwLock<()>, work: impl FnOnce() -> T + Send) -> Result<T>
where
    T: Serialize + DeserializeOwned + Send,
{
    // The child runs on the stack of the thread that forks. With one of its own, no limit depends
    // on the caller's.
    thread::scope(|scope| {
        let builder = thread::Builder::new().stack_size(STACK_MIB << 20);
        let parent = builder.spawn_scoped(scope, || {
            Child::start(tool, lock, work)
                .with_context(|| format!("cannot start a process for {tool}"))?
                .finish()
        })?;
        parent.join().unwrap_or_else(|panic| resume_unwind(panic))
    })
}

struct Child {
    /// What messages call it.
    tool: &'static str,
    id: libc::pid_t,
    /// Carries its standard error, and then its answer as one line of JSON.
    channel: UnixStream,
    inherited_mib: u64,
}

impl Child {
    fn start<T: Serialize>(
        tool: &'static str,
        lock: &RwLock<()>,
        work: impl FnOnce() -> T,
    ) -> io::Result<Self> {
        // Held until the child's end is closed here, so that no other child keeps it open.
        let _exclusive = lock.write().unwrap_or_else(PoisonError::into_inner);
        let (channel, childs_end) = UnixStream::pair()?;
        channel.set_read_timeout(Some(WATCH_PERIOD))?;
        let inherited_mib = resident_mib("self");
        // SAFETY: the child has only this thread, and never returns. It allocates, which the C
        // library allows after a fork, reads files, and runs `work`, whose locks no thread holds.
        match unsafe { libc::fork() } {
            -1 => Err(io::Error::last_os_error()),
            0 => answer(childs_end, work),
            id => Ok(Self {
                tool,
                id,
                channel,
                inherited_mib,
            }),
        }
    }

    fn finish<T: DeserializeOwned>(mut self) -> Result<T> {
        let heard = self.listen();
        if heard.is_err() {
            // SAFETY: the child has not been waited for, so the id is still its own.
            unsafe { libc::kill(self.id, libc::SIGKILL) };
        }
        let status = self.wait();
        let said = heard?;
        let last_line = said.lines().last().unwrap_or_default();
        serde_json::from_str(last_line)
            .map_err(|_| LimitError(cause_of_death(self.tool, status, last_line)).into())
    }

    /// All that it says until it ends.
    fn listen(&mut self) -> Result<String> {
        let started = Instant::now();
        let mut said = Vec::new();
        while let Err(error) = self.channel.read_to_end(&mut said) {
            if error.kind() != ErrorKind::WouldBlock {
                return Err(error.into());
            }
            if resident_mib(&self.id.to_string()) > self.inherited_mib + MEMORY_MIB {
                return Err(LimitError(too_large(&format!("{MEMORY_MIB} MiB"))).into());
            }
            if started.elapsed() > WALL_LIMIT {
                return Err(LimitError(format!(
                    "{} gave no answer within {WALL_LIMIT:?}",
                    self.tool
                ))
                .into());
            }
        }
        Ok(String::from_utf8_lossy(&said).into_owned())
    }

    /// `None` in a program that has its children reaped for it.
    fn wait(&self) -> Option<ExitStatus> {
        let mut status = 0;
        // SAFETY: `status` outlives the call.
        while unsafe { libc::waitpid(self.id, &mut status, 0) } == -1 {
            if io::Error::last_os_error().kind() != ErrorKind::Interrupted {
                return None;
            }
        }
        Some(ExitStatus::from_raw(status))
    }
}

/// The child's whole life.
fn answer<T: Serialize>(mut channel: UnixStream, work: impl FnOnce() -> T) -> ! {
    let time = libc::rlimit {
        rlim_cur: SECONDS,
        rlim_max: SECONDS + 1,
    };
    // SAFETY: these change only this process's own settings, and `time` outlives its call.
    unsafe {
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
        libc::prctl(libc::PR_SET_DUMPABLE, 0);
        libc::setrlimit(libc::RLIMIT_CPU, &time);
        libc::dup2(channel.as_raw_fd(), libc::STDERR_FILENO);
        // The parent's handlers, libFuzzer's among them, would take this process's end for the
        // parent's.
        for signal in [
            libc::SIGABRT,
            libc::SIGSEGV,
            libc::SIGBUS,
            libc::SIGFPE,
            libc::SIGILL,
            libc::SIGXCPU,
        ] {
            libc::signal(signal, libc::SIG_DFL);
        }
        for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
            libc::signal(signal, libc::SIG_IGN);
        }
    }
    let json = catch_unwind(AssertUnwindSafe(work))
        .ok()
        .and_then(|value| serde_json::to_string(&value).ok());
    let sent = json.is_some_and(|json| channel.write_all(format!("\n{json}").as_bytes()).is_ok());
    // SAFETY: it ends the process, and runs none of the parent's exit handlers.
    unsafe { libc::_exit(i32::from(!sent)) }
}

/// Zero for a process that has ended.
fn resident_mib(process: &str) -> u64 {
    let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
    let field = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
    let kib = field.and_then(|field| field.split_whitespace().next()?.parse::<u64>().ok());
    kib.unwrap_or(0) >> 10
}

fn too_large(limit: &str) -> String {
    format!(
        "compiling it takes more than the limit of {limit}; look for macros or expressions that multiply"
    )
}

fn cause_of_death(tool: &str, status: Option<ExitStatus>, last_words: &str) -> String {
    match status.and_then(|status| status.signal()) {
        Some(libc::SIGXCPU) => too_large(&format!("{SECONDS} seconds")),
        Some(libc::SIGSEGV) => {
            format!(
                "{tool} crashed, as it does when an expression nests past its {STACK_MIB} MiB of stack"
            )
        }
        _ if !last_words.is_empty() => format!("{tool} crashed: {last_words}"),
        _ => format!(
            "{tool} crashed{}",
            status
                .map(|status| format!(" with {status}"))
                .unwrap_or_default()
        ),
    }
}
