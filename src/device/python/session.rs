//! The Python process, started again whenever it has died.

use std::env;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::layout::{Array, ArrayLayout};
use crate::device::worker::Worker;
use crate::device::{DeviceError, DeviceResult};
use crate::kernel::Python;
use crate::reference::Batch;

/// For importing a framework or a kernel.
const IMPORT_LIMIT: Duration = Duration::from_secs(180);
/// Unless the user has set them. There is a worker for each core, and they share one GPU.
const ENVIRONMENT: [(&str, &str); 5] = [
    ("OMP_NUM_THREADS", "1"),
    ("TORCHINDUCTOR_COMPILE_THREADS", "1"),
    ("XLA_PYTHON_CLIENT_PREALLOCATE", "false"),
    ("JAX_ENABLE_X64", "1"),
    ("PYTHONWARNINGS", "ignore"),
];
/// By default torch.compile's cache lies in `TMPDIR`, and a worker's own goes when the worker does.
const INDUCTOR_CACHE: &str = "TORCHINDUCTOR_CACHE_DIR";

/// What `worker.py` answers.
#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum PythonRequest<'a> {
    Open {
        module: &'a str,
        device: Option<&'a str>,
    },
    Load {
        path: &'a str,
        text: &'a str,
    },
    Run {
        kernel: usize,
        call: &'a str,
        /// The number of calls, and of rows in each.
        shape: (usize, usize),
        inputs: &'a [Array],
        outputs: &'a [Array],
    },
}

#[derive(Deserialize)]
pub struct FrameworkInfo {
    /// The framework's name for the device, such as `cuda:0`.
    pub device: String,
    /// What kind of accelerator that is, if the framework says.
    pub model: Option<String>,
    pub version: String,
}

pub struct PythonOptions {
    pub interpreter: PathBuf,
    /// The framework's.
    pub module: String,
    pub device: Option<String>,
    /// For one request to run a kernel.
    pub hang_limit: Duration,
}

pub struct PythonSession {
    options: PythonOptions,
    /// `None` after a request that failed.
    process: Option<PythonProcess>,
}

impl PythonSession {
    pub fn open(options: PythonOptions) -> Result<(Self, FrameworkInfo)> {
        let (process, info) = PythonProcess::start(&options)?;
        Ok((
            Self {
                options,
                process: Some(process),
            },
            info,
        ))
    }

    /// The caller puts it back if it is still of use.
    fn take_process(&mut self) -> Result<PythonProcess> {
        if let Some(process) = self.process.take() {
            return Ok(process);
        }
        let (process, _) = PythonProcess::start(&self.options)?;
        Ok(process)
    }

    /// The kernel's `FORMS`.
    pub fn forms(&mut self, source: &Python) -> Result<&[String]> {
        let mut process = self.take_process()?;
        let index = process.load(source)?;
        let process = self.process.insert(process);
        Ok(&process.kernels[index].forms)
    }

    /// Fills the layout's part of the batch, or gives the exception that was raised.
    pub fn run(
        &mut self,
        source: &Python,
        call: &str,
        layout: &ArrayLayout,
        batch: &mut Batch,
    ) -> DeviceResult<Option<String>> {
        let mut process = self.take_process()?;
        let request = PythonRequest::Run {
            kernel: process.load(source)?,
            call,
            shape: (layout.calls, layout.rows),
            inputs: &layout.inputs,
            outputs: &layout.outputs,
        };
        let worker = &mut process.worker;
        layout.write(batch, &mut worker.shared);
        let exception = worker.request(&request, self.options.hang_limit)?;
        layout.read(&worker.shared, batch);
        self.process = Some(process);
        Ok(exception)
    }
}

struct PythonProcess {
    worker: Worker,
    kernels: Vec<LoadedKernel>,
}

struct LoadedKernel {
    source: Python,
    forms: Vec<String>,
}

impl PythonProcess {
    fn start(options: &PythonOptions) -> Result<(Self, FrameworkInfo)> {
        let mut worker =
            Worker::spawn(command(options)).context("name a Python interpreter with --python")?;
        let module = &options.module;
        let device = options.device.as_deref();
        // A framework that dies while it starts says nothing about any kernel.
        let info = worker
            .request(&PythonRequest::Open { module, device }, IMPORT_LIMIT)
            .map_err(DeviceError::into_error)
            .with_context(|| match device {
                Some(device) => format!("cannot open {module} on the device `{device}`"),
                None => format!("cannot open {module}"),
            })?;
        Ok((
            Self {
                worker,
                kernels: Vec::new(),
            },
            info,
        ))
    }

    /// Gives the kernel's index in the process.
    fn load(&mut self, source: &Python) -> Result<usize> {
        if let Some(index) = self
            .kernels
            .iter()
            .position(|loaded| loaded.source == *source)
        {
            return Ok(index);
        }
        let request = PythonRequest::Load {
            path: &source.path,
            text: &source.text,
        };
        let forms = self
            .worker
            .request(&request, IMPORT_LIMIT)
            .map_err(DeviceError::into_error)
            .with_context(|| format!("cannot load {}", source.path))?;
        self.kernels.push(LoadedKernel {
            source: source.clone(),
            forms,
        });
        Ok(self.kernels.len() - 1)
    }
}

fn command(options: &PythonOptions) -> Command {
    let mut command = Command::new(&options.interpreter);
    // Unbuffered, or what a kernel prints would be lost when the process is killed.
    command.args(["-u", "-c", include_str!("worker.py")]);
    for (name, value) in ENVIRONMENT {
        if env::var_os(name).is_none() {
            command.env(name, value);
        }
    }
    if env::var_os(INDUCTOR_CACHE).is_none() {
        let user = env::var("USER").unwrap_or_default();
        let folder = env::temp_dir().join(format!("torchinductor_{user}"));
        command.env(INDUCTOR_CACHE, folder);
    }
    command
}
