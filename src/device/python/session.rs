//! The Python process, started again whenever it has died.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};

use super::layout::{Array, Layout};
use crate::device::DeviceResult;
use crate::device::worker::Worker;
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

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Request<'a> {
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
        shape: [usize; 2],
        inputs: &'a [Array],
        outputs: &'a [Array],
    },
}

#[derive(Deserialize)]
pub struct Description {
    /// The framework's name for it, such as `cuda:0`.
    pub device: String,
    /// What kind of accelerator that is, if the framework says.
    pub model: Option<String>,
    /// The framework's.
    pub version: String,
}

struct Child {
    worker: Worker,
    /// Each kernel that it has loaded, with its `FORMS`.
    kernels: Vec<(Python, Vec<String>)>,
}

pub struct Session {
    python: PathBuf,
    module: String,
    device: Option<String>,
    limit: Duration,
    child: Option<Child>,
}

impl Session {
    pub fn open(
        python: &Path,
        module: &str,
        device: Option<&str>,
        limit: Duration,
    ) -> Result<(Self, Description)> {
        let session = Self {
            python: python.into(),
            module: module.into(),
            device: device.map(String::from),
            limit,
            child: None,
        };
        let (child, description) = session.start()?;
        Ok((
            Self {
                child: Some(child),
                ..session
            },
            description,
        ))
    }

    fn start(&self) -> Result<(Child, Description)> {
        let mut command = Command::new(&self.python);
        // Unbuffered, or what a kernel prints would be lost when the process is killed.
        command.args(["-u", "-c", include_str!("worker.py")]);
        command.envs(
            ENVIRONMENT
                .into_iter()
                .filter(|(name, _)| std::env::var_os(name).is_none()),
        );
        if std::env::var_os(INDUCTOR_CACHE).is_none() {
            let user = std::env::var("USER").unwrap_or_default();
            command.env(
                INDUCTOR_CACHE,
                std::env::temp_dir().join(format!("torchinductor_{user}")),
            );
        }
        let mut worker =
            Worker::spawn(command).context("name a Python interpreter with --python")?;
        let on_device = self
            .device
            .as_ref()
            .map(|device| format!(" on the device `{device}`"))
            .unwrap_or_default();
        // Flattened to text: a framework that dies while it starts says nothing about any kernel.
        let description = worker
            .request(
                &Request::Open {
                    module: &self.module,
                    device: self.device.as_deref(),
                },
                IMPORT_LIMIT,
            )
            .map_err(|error| {
                anyhow!(
                    "cannot open {}{on_device}: {:#}",
                    self.module,
                    error.into_error()
                )
            })?;
        Ok((
            Child {
                worker,
                kernels: Vec::new(),
            },
            description,
        ))
    }

    /// Takes the child, with the kernel loaded at this index. The caller puts it back if it is still of use.
    fn with_kernel(&mut self, source: &Python) -> Result<(Child, usize)> {
        let mut child = match self.child.take() {
            Some(child) => child,
            None => self.start()?.0,
        };
        let index = child
            .kernels
            .iter()
            .position(|(loaded, _)| loaded == source)
            .unwrap_or(child.kernels.len());
        if index == child.kernels.len() {
            let forms = child
                .worker
                .request(
                    &Request::Load {
                        path: &source.path,
                        text: &source.text,
                    },
                    IMPORT_LIMIT,
                )
                .map_err(|error| {
                    anyhow!("cannot load {}: {:#}", source.path, error.into_error())
                })?;
            child.kernels.push((source.clone(), forms));
        }
        Ok((child, index))
    }

    pub fn forms(&mut self, source: &Python) -> Result<&[String]> {
        let (child, index) = self.with_kernel(source)?;
        Ok(&self.child.insert(child).kernels[index].1)
    }

    /// Fills the layout's part of the batch, or gives the exception that was raised.
    pub fn run(
        &mut self,
        source: &Python,
        call: &str,
        layout: &Layout,
        batch: &mut Batch,
    ) -> DeviceResult<Option<String>> {
        let (mut child, kernel) = self.with_kernel(source)?;
        layout.write(batch, &mut child.worker.shared);
        let request = Request::Run {
            kernel,
            call,
            shape: layout.shape,
            inputs: &layout.inputs,
            outputs: &layout.outputs,
        };
        let exception = child.worker.request(&request, self.limit)?;
        layout.read(&child.worker.shared, batch);
        self.child = Some(child);
        Ok(exception)
    }
}
