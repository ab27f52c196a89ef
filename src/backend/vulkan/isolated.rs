//! A Vulkan device in a child process, so that a crash or hang of its driver is an outcome like any other.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::memory::{ALIGNMENT, Window};
use super::{Vulkan, environment};
use crate::backend::worker::{Reply, Worker, map};
use crate::backend::{Device, Dispatch, ShaderDevice};
use crate::spirv::{Features, Pipeline};

/// The subcommand under which the program must call [`serve`].
pub const WORKER_COMMAND: &str = "vulkan-worker";
/// The start of the shared memory, with room for any batch of a search. A GPU's driver pins all of it.
const WINDOW_BYTES: usize = 8 << 20;
const START_LIMIT: Duration = Duration::from_secs(60);
/// Drivers keep memory for every pipeline that they have built, so a child is replaced after this many changes.
const PIPELINES_PER_CHILD: usize = 4000;

#[derive(Serialize, Deserialize)]
enum Request<'a> {
    Open(Option<String>),
    /// The pipeline is left out when it is that of the last request. The buffers lie in order in shared memory.
    Dispatch {
        pipeline: Option<Cow<'a, Pipeline>>,
        groups: u32,
        push: Vec<u8>,
        inputs: Vec<usize>,
        outputs: Vec<usize>,
    },
}

struct Child {
    worker: Worker,
    pipeline: Pipeline,
    changes: usize,
}

pub struct Isolated {
    program: PathBuf,
    name: Option<String>,
    limit: Duration,
    description: (Device, Features),
    child: Option<Child>,
}

impl Isolated {
    /// `program` is the ulpfuzz binary, and `limit` how long one dispatch may take.
    pub fn open(program: &Path, name: Option<&str>, limit: Duration) -> Result<Self> {
        let (child, description) = start(program, name)?;
        Ok(Self { program: program.into(), name: name.map(String::from), limit, description, child: Some(child) })
    }
}

fn start(program: &Path, name: Option<&str>) -> Result<(Child, (Device, Features))> {
    let mut command = Command::new(program);
    command.arg(WORKER_COMMAND).envs(environment(name)?);
    let mut worker = Worker::spawn(command)?;
    // Flattened to text: a driver that dies while it starts says nothing about any kernel.
    let description = worker
        .request(&Request::Open(name.map(String::from)), START_LIMIT)
        .map_err(|error| anyhow::anyhow!("{error:#}"))?;
    Ok((Child { worker, pipeline: Pipeline::default(), changes: 0 }, description))
}

impl ShaderDevice for Isolated {
    fn describe(&self) -> (Device, Features) {
        self.description.clone()
    }

    fn dispatch(&mut self, pipeline: &Pipeline, dispatch: Dispatch) -> Result<()> {
        let mut child = match self.child.take().filter(|child| child.changes < PIPELINES_PER_CHILD) {
            Some(child) => child,
            None => start(&self.program, self.name.as_deref())?.0,
        };
        let inputs: Vec<_> = dispatch.inputs.iter().map(|input| input.len()).collect();
        let outputs: Vec<_> = dispatch.outputs.iter().map(|output| output.len()).collect();
        for (shared, input) in split(&mut child.worker.shared, &inputs, &outputs)?.0.into_iter().zip(dispatch.inputs) {
            shared.copy_from_slice(input);
        }
        let changed = child.pipeline != *pipeline;
        if changed {
            (child.pipeline, child.changes) = (pipeline.clone(), child.changes + 1);
        }
        let request = Request::Dispatch {
            pipeline: changed.then_some(Cow::Borrowed(pipeline)),
            groups: dispatch.groups,
            push: dispatch.push.to_vec(),
            inputs: inputs.clone(),
            outputs: outputs.clone(),
        };
        child.worker.request::<()>(&request, self.limit)?;
        for (shared, output) in split(&mut child.worker.shared, &inputs, &outputs)?.1.into_iter().zip(dispatch.outputs)
        {
            output.copy_from_slice(shared);
        }
        self.child = Some(child);
        Ok(())
    }
}

type Buffers<'a> = Vec<&'a mut [u8]>;

fn split<'a>(mut shared: &'a mut [u8], inputs: &[usize], outputs: &[usize]) -> Result<(Buffers<'a>, Buffers<'a>)> {
    let mut take = |sizes: &[usize]| {
        let buffer = |&size: &usize| shared.split_off_mut(..size.next_multiple_of(ALIGNMENT))?.get_mut(..size);
        sizes.iter().map(buffer).collect::<Option<_>>().context("a batch is too large")
    };
    Ok((take(inputs)?, take(outputs)?))
}

/// The child's side: answers requests until the parent has gone.
pub fn serve(shared: &Path) -> Result<()> {
    let mut shared = map(&File::options().read(true).write(true).open(shared)?)?;
    let mut channel = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    // SAFETY: the map is dropped after the device, and is touched only between dispatches.
    let window = Some(unsafe { Window::new(&mut shared[..WINDOW_BYTES]) });
    let (mut vulkan, mut current) = (None, Pipeline::default());
    for line in BufReader::new(channel.try_clone()?).lines() {
        let reply = match serde_json::from_str(&line?)? {
            Request::Open(name) => serde_json::to_string(&Reply::from(
                Vulkan::open(name.as_deref()).map(|opened| vulkan.insert(Vulkan { window, ..opened }).describe()),
            ))?,
            Request::Dispatch { pipeline, groups, push, inputs, outputs } => {
                current = pipeline.map_or(current, Cow::into_owned);
                let (inputs, outputs) = split(&mut shared, &inputs, &outputs)?;
                let dispatch = Dispatch {
                    groups,
                    push: &push,
                    inputs: inputs.into_iter().map(|input| &*input).collect(),
                    outputs,
                };
                serde_json::to_string(&Reply::from(
                    vulkan.as_mut().context("no device is open")?.dispatch(&current, dispatch),
                ))?
            }
        };
        channel.write_all((reply + "\n").as_bytes())?;
    }
    Ok(())
}
