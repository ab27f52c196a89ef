//! The child's side of a device in a process of its own.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::Path;

use anyhow::{Context, Result};

use super::Vulkan;
use super::memory::Window;
use super::protocol::{Request, split};
use crate::device::worker::{Address, Reply, map};
use crate::device::{Dispatch, ShaderDevice};
use crate::spirv::Pipeline;

/// The subcommand under which the program must call [`serve`].
pub const WORKER_COMMAND: &str = "vulkan-worker";
/// The start of the shared memory, with room for any batch of a search. A GPU's driver pins all of it.
const WINDOW_BYTES: usize = 8 << 20;

/// Answers requests until the parent has gone.
pub fn serve(shared: &Path) -> Result<()> {
    answer(
        io::stdin().as_fd().try_clone_to_owned()?.into(),
        shared,
        None,
    )
}

fn answer(mut channel: UnixStream, shared: &Path, device: Option<Vulkan>) -> Result<()> {
    let mut shared = map(&File::options().read(true).write(true).open(shared)?)?;
    // SAFETY: the map is dropped after the buffer over it, and is touched only between dispatches.
    let window = Some(unsafe { Window::new(&mut shared[..WINDOW_BYTES]) });
    let (mut vulkan, mut current) = (
        device.map(|device| Vulkan { window, ..device }),
        Pipeline::default(),
    );
    for line in BufReader::new(channel.try_clone()?).lines() {
        let open = vulkan.as_mut().context("no device is open");
        let reply = match serde_json::from_str(&line?)? {
            Request::Open(name) => serde_json::to_string(&Reply::from(
                Vulkan::open(name.as_deref())
                    .map(|opened| vulkan.insert(Vulkan { window, ..opened }).describe()),
            ))?,
            Request::Join(address) => {
                serde_json::to_string(&Reply::from(open.and_then(|open| join(open, address))))?
            }
            Request::Dispatch {
                pipeline,
                groups,
                push,
                inputs,
                outputs,
            } => {
                current = pipeline.map_or(current, Cow::into_owned);
                let (inputs, outputs) = split(&mut shared, &inputs, &outputs)?;
                let inputs = inputs.into_iter().map(|input| &*input).collect();
                let dispatch = Dispatch {
                    groups,
                    push: &push,
                    inputs,
                    outputs,
                };
                serde_json::to_string(&Reply::from(open?.dispatch(&current, dispatch)))?
            }
        };
        channel.write_all((reply + "\n").as_bytes())?;
    }
    Ok(())
}

fn join(vulkan: &Vulkan, address: Address) -> Result<()> {
    let (channel, opened) = (UnixStream::connect(&address.socket)?, vulkan.opened.clone());
    // However it ends, the parent sees the connection close.
    let serve = move || answer(channel, &address.shared, Some(Vulkan::on(opened)));
    // A driver compiles on this stack, so it is as large as a main thread's.
    std::thread::Builder::new()
        .stack_size(8 << 20)
        .spawn(serve)?;
    Ok(())
}
