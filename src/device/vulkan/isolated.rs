//! A Vulkan device in a child process, so that a crash or hang of its driver is an outcome like any other.
//!
//! A GPU switches between processes more slowly than it runs a batch, so all threads share one. A failure there could
//! be any thread's doing, so it counts only if it comes again in a process of that thread's own.

use std::borrow::Cow;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use anyhow::Result;

use super::protocol::{Request, split};
use super::{WORKER_COMMAND, environment};
use crate::device::worker::Worker;
use crate::device::{DeviceError, DeviceId, DeviceResult, Dispatch, ShaderDevice};
use crate::spirv::{Features, Pipeline};

const START_LIMIT: Duration = Duration::from_secs(60);
/// Drivers keep memory for every pipeline that they have built, so a process is replaced after this many changes.
const PIPELINES_PER_PROCESS: usize = 4000;

/// The process that threads share, while it is fit for use.
static COMMON: Mutex<Option<Arc<Process>>> = Mutex::new(None);

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex
        .lock()
        .expect("nothing panics while it holds a device's process")
}

struct Process {
    name: Option<String>,
    description: (DeviceId, Features),
    worker: Mutex<Worker>,
    changes: AtomicUsize,
}

impl Process {
    fn start(program: &Path, name: Option<&str>) -> Result<Arc<Self>> {
        let mut command = Command::new(program);
        command
            .arg0("ulpfuzz")
            .arg(WORKER_COMMAND)
            .envs(environment(name)?);
        let (mut worker, name) = (Worker::spawn(command)?, name.map(String::from));
        // Flattened to text: a driver that dies while it starts says nothing about any kernel.
        let description = worker
            .request(&Request::Open(name.clone()), START_LIMIT)
            .map_err(DeviceError::into_error)?;
        Ok(Arc::new(Self {
            name,
            description,
            worker: worker.into(),
            changes: 0.into(),
        }))
    }

    fn is_spent(&self) -> bool {
        self.changes.load(Ordering::Relaxed) >= PIPELINES_PER_PROCESS
    }
}

struct Connection {
    /// Its own line to the common process. Without one, the process is its own.
    guest: Option<Worker>,
    process: Arc<Process>,
    pipeline: Pipeline,
}

impl Connection {
    fn new(guest: Option<Worker>, process: Arc<Process>) -> Self {
        Self {
            guest,
            process,
            pipeline: Pipeline::default(),
        }
    }

    fn own(program: &Path, name: Option<&str>) -> Result<Self> {
        Process::start(program, name).map(|process| Self::new(None, process))
    }

    /// To the common process, unless the driver is software, which has only the cores that the threads have.
    fn common(program: &Path, name: Option<&str>) -> Result<Self> {
        let mut common = lock(&COMMON);
        let process = match common
            .clone()
            .filter(|process| process.name.as_deref() == name)
        {
            Some(process) if !process.is_spent() => process,
            // Under the lock, since all threads find it spent at once.
            Some(_) => common.insert(Process::start(program, name)?).clone(),
            None => {
                // Software drivers start side by side.
                drop(common);
                let started = Process::start(program, name)?;
                if started.description.1.is_software {
                    return Ok(Self::new(None, started));
                }
                common = lock(&COMMON);
                common.insert(started).clone()
            }
        };
        drop(common);
        let guest = lock(&process.worker).guest(Request::Join, START_LIMIT);
        guest
            .map(|guest| Self::new(Some(guest), process))
            .or_else(|error| Self::leave(&error, program, name))
    }

    fn leave(error: &anyhow::Error, program: &Path, name: Option<&str>) -> Result<Self> {
        tracing::info!("leaving the common process: {error:#}");
        *lock(&COMMON) = None;
        Self::own(program, name)
    }

    fn dispatch(
        &mut self,
        pipeline: &Pipeline,
        dispatch: &mut Dispatch,
        limit: Duration,
    ) -> DeviceResult<()> {
        let mut own;
        let worker = match &mut self.guest {
            Some(guest) => guest,
            None => {
                own = lock(&self.process.worker);
                &mut own
            }
        };
        let inputs: Vec<_> = dispatch.inputs.iter().map(|input| input.len()).collect();
        let outputs: Vec<_> = dispatch.outputs.iter().map(|output| output.len()).collect();
        for (shared, input) in split(&mut worker.shared, &inputs, &outputs)?
            .0
            .into_iter()
            .zip(&dispatch.inputs)
        {
            shared.copy_from_slice(input);
        }
        let changed = self.pipeline != *pipeline;
        if changed {
            self.pipeline = pipeline.clone();
            self.process.changes.fetch_add(1, Ordering::Relaxed);
        }
        let request = Request::Dispatch {
            pipeline: changed.then_some(Cow::Borrowed(pipeline)),
            groups: dispatch.groups,
            push: dispatch.push.to_vec(),
            inputs: inputs.clone(),
            outputs: outputs.clone(),
        };
        worker.request::<()>(&request, limit)?;
        for (shared, output) in split(&mut worker.shared, &inputs, &outputs)?
            .1
            .into_iter()
            .zip(&mut dispatch.outputs)
        {
            output.copy_from_slice(shared);
        }
        Ok(())
    }
}

pub struct Isolated {
    program: PathBuf,
    name: Option<String>,
    limit: Duration,
    description: (DeviceId, Features),
    connection: Option<Connection>,
}

impl Isolated {
    /// `program` is the ulpfuzz binary, and `limit` how long one dispatch may take.
    pub fn open(program: &Path, name: Option<&str>, limit: Duration) -> Result<Self> {
        let connection = Connection::common(program, name)?;
        let (description, name) = (
            connection.process.description.clone(),
            name.map(String::from),
        );
        Ok(Self {
            program: program.into(),
            name,
            limit,
            description,
            connection: Some(connection),
        })
    }
}

impl ShaderDevice for Isolated {
    fn describe(&self) -> (DeviceId, Features) {
        self.description.clone()
    }

    fn dispatch(&mut self, pipeline: &Pipeline, mut dispatch: Dispatch) -> DeviceResult<()> {
        let (program, name) = (&self.program, self.name.as_deref());
        let mut connection = match self.connection.take() {
            Some(connection) if !connection.process.is_spent() => connection,
            Some(_) => Connection::common(program, name)?,
            // The last dispatch failed, and what is being narrowed must not disturb other threads.
            None => Connection::own(program, name)?,
        };
        match connection.dispatch(pipeline, &mut dispatch, self.limit) {
            Err(error) if connection.guest.is_some() => {
                drop(connection);
                connection = Connection::leave(&error.into_error(), program, name)?;
                connection.dispatch(pipeline, &mut dispatch, self.limit)?;
            }
            outcome => outcome?,
        }
        self.connection = Some(connection);
        Ok(())
    }
}
