//! A Vulkan device in a child process, so that a crash or hang of its driver is an outcome like any
//! other.
//!
//! A GPU switches between processes more slowly than it runs a batch, so all threads share one. A
//! failure there could be any thread's doing, so it counts only if it comes again in a process of
//! that thread's own.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use anyhow::Result;

use super::process::{Connection, DeviceProcess, ProcessOptions};
use super::protocol::DeviceInfo;
use crate::device::{DeviceId, DeviceResult, Dispatch, ShaderDevice};
use crate::spirv::{Features, Pipeline};

/// The process that threads share, while it is fit for use.
static COMMON: Mutex<Option<Arc<DeviceProcess>>> = Mutex::new(None);

pub struct Isolated {
    options: ProcessOptions,
    hang_limit: Duration,
    info: DeviceInfo,
    /// `None` after a dispatch that failed.
    connection: Option<Connection>,
}

impl Isolated {
    /// `program` is the ulpfuzz binary, and `hang_limit` how long one dispatch may take.
    pub fn open(program: &Path, name: Option<&str>, hang_limit: Duration) -> Result<Self> {
        let options = ProcessOptions {
            program: program.into(),
            device: name.map(String::from),
        };
        let connection = connect(&options)?;
        Ok(Self {
            options,
            hang_limit,
            info: connection.process.info.clone(),
            connection: Some(connection),
        })
    }
}

impl ShaderDevice for Isolated {
    fn id(&self) -> &DeviceId {
        &self.info.id
    }

    fn features(&self) -> &Features {
        &self.info.features
    }

    fn dispatch(&mut self, pipeline: &Pipeline, mut dispatch: Dispatch) -> DeviceResult<()> {
        let mut connection = match self.connection.take() {
            Some(connection) if !connection.process.needs_replacing() => connection,
            Some(_) => connect(&self.options)?,
            // What is being narrowed must not disturb other threads.
            None => connect_privately(&self.options)?,
        };
        if let Err(error) = connection.dispatch(pipeline, &mut dispatch, self.hang_limit) {
            if !connection.is_shared() {
                return Err(error);
            }
            drop(connection);
            connection = leave_common(&error.into_error(), &self.options)?;
            connection.dispatch(pipeline, &mut dispatch, self.hang_limit)?;
        }
        self.connection = Some(connection);
        Ok(())
    }
}

fn common() -> MutexGuard<'static, Option<Arc<DeviceProcess>>> {
    COMMON
        .lock()
        .expect("nothing panics while it holds the common process")
}

/// To the common process, unless the driver is software, which has only the cores that the threads
/// have.
fn connect(options: &ProcessOptions) -> Result<Connection> {
    let process = match running_common(options)? {
        Some(process) => process,
        None => {
            // Not under the lock, so that software drivers start side by side.
            let process = DeviceProcess::start(options)?;
            if process.info.features.is_software {
                return Ok(Connection::private(process));
            }
            common().insert(process).clone()
        }
    };
    Connection::shared(process).or_else(|error| leave_common(&error, options))
}

/// The common process, if there is one for this device.
fn running_common(options: &ProcessOptions) -> Result<Option<Arc<DeviceProcess>>> {
    let mut common = common();
    let Some(process) = common
        .as_mut()
        .filter(|process| process.options == *options)
    else {
        return Ok(None);
    };
    // Under the lock, since all threads find this at once.
    if process.needs_replacing() {
        *process = DeviceProcess::start(options)?;
    }
    Ok(Some(process.clone()))
}

fn connect_privately(options: &ProcessOptions) -> Result<Connection> {
    DeviceProcess::start(options).map(Connection::private)
}

fn leave_common(error: &anyhow::Error, options: &ProcessOptions) -> Result<Connection> {
    tracing::info!("leaving the common process: {error:#}");
    *common() = None;
    connect_privately(options)
}
