//! The parent's side of a device's process, and of one thread's connection to it.

use std::borrow::Cow;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use anyhow::Result;

use super::protocol::{BufferSizes, DeviceInfo, DispatchRequest, VulkanRequest, WORKER_COMMAND};
use super::select::{environment, is_manifest};
use crate::device::worker::Worker;
use crate::device::{DeviceError, DeviceResult, Dispatch};
use crate::spirv::Pipeline;

const START_LIMIT: Duration = Duration::from_secs(60);
/// Drivers keep memory for every pipeline that they have built, so a process is replaced after this
/// many changes.
const PIPELINES_PER_PROCESS: usize = 4000;

/// How to start a device's process.
#[derive(Clone, PartialEq, Eq)]
pub struct ProcessOptions {
    /// The ulpfuzz binary.
    pub program: PathBuf,
    pub device: Option<String>,
}

pub struct DeviceProcess {
    pub options: ProcessOptions,
    pub info: DeviceInfo,
    worker: Mutex<Worker>,
    pipeline_changes: AtomicUsize,
}

impl DeviceProcess {
    pub fn start(options: &ProcessOptions) -> Result<Arc<Self>> {
        let mut command = Command::new(&options.program);
        command.arg0("ulpfuzz").arg(WORKER_COMMAND);
        command.envs(environment(options.device.as_deref())?);
        let mut worker = Worker::spawn(command)?;
        // The environment makes a manifest's driver the default, and with the loader the user's
        // layers still work.
        let name = options.device.clone().filter(|name| !is_manifest(name));
        // A driver that dies while it starts says nothing about any kernel.
        let info = worker
            .request(&VulkanRequest::Open(name), START_LIMIT)
            .map_err(DeviceError::into_error)?;
        Ok(Arc::new(Self {
            options: options.clone(),
            info,
            worker: Mutex::new(worker),
            pipeline_changes: AtomicUsize::new(0),
        }))
    }

    pub fn needs_replacing(&self) -> bool {
        self.pipeline_changes.load(Ordering::Relaxed) >= PIPELINES_PER_PROCESS
    }

    fn worker(&self) -> MutexGuard<'_, Worker> {
        self.worker
            .lock()
            .expect("nothing panics while it holds a device's process")
    }
}

pub struct Connection {
    /// Its own line to a process that threads share. `None` if the process is this thread's alone.
    guest: Option<Worker>,
    pub process: Arc<DeviceProcess>,
    /// The one that the other end has.
    pipeline: Pipeline,
}

impl Connection {
    /// To a process that no other thread uses.
    pub fn private(process: Arc<DeviceProcess>) -> Self {
        Self {
            guest: None,
            process,
            pipeline: Pipeline::default(),
        }
    }

    /// To a process that other threads use too.
    pub fn shared(process: Arc<DeviceProcess>) -> Result<Self> {
        let guest = process.worker().guest(VulkanRequest::Join, START_LIMIT)?;
        Ok(Self {
            guest: Some(guest),
            process,
            pipeline: Pipeline::default(),
        })
    }

    pub fn is_shared(&self) -> bool {
        self.guest.is_some()
    }

    pub fn dispatch(
        &mut self,
        pipeline: &Pipeline,
        dispatch: &mut Dispatch,
        limit: Duration,
    ) -> DeviceResult<()> {
        let mut changed = None;
        if self.pipeline != *pipeline {
            self.pipeline = pipeline.clone();
            self.process
                .pipeline_changes
                .fetch_add(1, Ordering::Relaxed);
            changed = Some(pipeline);
        }
        match &mut self.guest {
            Some(guest) => send_dispatch(guest, changed, dispatch, limit),
            None => send_dispatch(&mut self.process.worker(), changed, dispatch, limit),
        }
    }
}

fn send_dispatch(
    worker: &mut Worker,
    pipeline: Option<&Pipeline>,
    dispatch: &mut Dispatch,
    limit: Duration,
) -> DeviceResult<()> {
    let sizes = BufferSizes::of(dispatch);
    let buffers = sizes.split(&mut worker.shared)?;
    let mut sent = buffers.inputs;
    if dispatch.keeps_outputs {
        sent.extend(buffers.outputs);
    }
    for (shared, bytes) in sent.into_iter().zip(dispatch.buffers()) {
        shared.copy_from_slice(bytes);
    }
    let request = DispatchRequest {
        pipeline: pipeline.map(Cow::Borrowed),
        groups: dispatch.groups,
        keeps_outputs: dispatch.keeps_outputs,
        push: Cow::Borrowed(dispatch.push),
        sizes: sizes.clone(),
    };
    worker.request::<()>(&VulkanRequest::Dispatch(request), limit)?;
    let shared_outputs = sizes.split(&mut worker.shared)?.outputs;
    for (shared, output) in shared_outputs.into_iter().zip(&mut dispatch.outputs) {
        output.copy_from_slice(shared);
    }
    Ok(())
}
