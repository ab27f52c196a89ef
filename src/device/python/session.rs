//! The Python process, started again whenever it has died.

use std::env;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::caller;
use super::layout::ArrayLayout;
use super::protocol::{CallFailure, FrameworkInfo, LoadedKernel, PythonRequest, SCALAR, STRIDED};
use crate::device::worker::Worker;
use crate::device::{DeviceError, DeviceResult};
use crate::kernel::Python;
use crate::reference::Batch;

const WORKER: &str = include_str!("../../../python/ulpfuzz/_worker.py");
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
    pub fn forms(&mut self, source: &Python) -> Result<Option<Vec<String>>> {
        let mut process = self.take_process()?;
        let kernel = process.load(source)?;
        self.process = Some(process);
        Ok(kernel.forms)
    }

    /// Fills the layout's part of the batch, or says why it could not.
    pub fn run(
        &mut self,
        source: &Python,
        call: &str,
        layout: &ArrayLayout,
        batch: &mut Batch,
    ) -> DeviceResult<Option<CallFailure>> {
        let mut process = self.take_process()?;
        let kernel = process.load(source)?;
        let request = PythonRequest::Run {
            kernel: &kernel.module,
            call,
            layout,
        };
        let mut worker = process.worker();
        layout.write(batch, &mut worker.shared);
        let failure = worker.request(&request, process.hang_limit)?;
        layout.read(&worker.shared, batch);
        drop(worker);
        self.process = Some(process);
        Ok(failure)
    }
}

struct PythonProcess {
    /// Other threads have it too if it is the caller.
    worker: Arc<Mutex<Worker>>,
    hang_limit: Duration,
    kernels: Vec<(Python, LoadedKernel)>,
}

impl PythonProcess {
    fn start(options: &PythonOptions) -> Result<(Self, FrameworkInfo)> {
        let process = match caller::attached() {
            Some(caller) => Self::new(caller, caller::NO_LIMIT),
            None => {
                let child = Worker::spawn(command(options));
                let child = child.context("name a Python interpreter with --python")?;
                Self::new(Arc::new(Mutex::new(child)), options.hang_limit)
            }
        };
        let module = &options.module;
        let device = options.device.as_deref();
        // A framework that dies while it starts says nothing about any kernel.
        let info = process
            .worker()
            .request(&PythonRequest::Open { module, device }, IMPORT_LIMIT)
            .map_err(DeviceError::into_error)
            .with_context(|| match device {
                Some(device) => format!("cannot open {module} on the device `{device}`"),
                None => format!("cannot open {module}"),
            })?;
        Ok((process, info))
    }

    fn new(worker: Arc<Mutex<Worker>>, hang_limit: Duration) -> Self {
        Self {
            worker,
            hang_limit,
            kernels: Vec::new(),
        }
    }

    fn worker(&self) -> MutexGuard<'_, Worker> {
        self.worker.lock().expect("no request panics")
    }

    fn load(&mut self, source: &Python) -> Result<LoadedKernel> {
        if let Some((_, kernel)) = self.kernels.iter().find(|(loaded, _)| loaded == source) {
            return Ok(kernel.clone());
        }
        let request = PythonRequest::Load {
            path: &source.path,
            text: &source.text,
        };
        let kernel: LoadedKernel = self
            .worker()
            .request(&request, IMPORT_LIMIT)
            .map_err(DeviceError::into_error)
            .with_context(|| format!("cannot load {}", source.path))?;
        for form in kernel.forms.iter().flatten() {
            ensure!(
                [SCALAR, STRIDED].contains(&form.as_str()),
                "{} has the form `{form}`; choose from {SCALAR} and {STRIDED}",
                source.path
            );
        }
        self.kernels.push((source.clone(), kernel.clone()));
        Ok(kernel)
    }
}

fn command(options: &PythonOptions) -> Command {
    let mut command = Command::new(&options.interpreter);
    // Unbuffered, or what a kernel prints would be lost when the process is killed.
    command.args(["-u", "-c", WORKER]);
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
