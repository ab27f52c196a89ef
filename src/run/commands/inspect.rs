//! `inspect`: what a whole shader expects of its caller.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::kernel::LaunchGuess;
use crate::run::options::Options;
use crate::run::search::KernelChoice;
use crate::spirv::{self, Interface};

pub struct Inspection {
    /// The file and the options that compile it, as they were given.
    pub options: Options,
    pub interface: Interface,
    /// With specialization constants at their defaults.
    pub group_size: [u64; 3],
    pub guess: LaunchGuess,
}

pub fn inspect(file: &str, mut options: Options) -> Result<Inspection> {
    // A bare word would name a built-in kernel.
    let file = if KernelChoice::is_file(file) {
        file.into()
    } else {
        format!("./{file}")
    };
    options.set("kernel", vec![file.clone()]);
    let kernels = options.selection()?.kernels;
    let root = Path::new(".").canonicalize()?;
    let origin = kernels.origins(&root)?.remove(0);
    ensure!(
        origin.source.is_whole_shader(),
        "{file} is no whole shader: GLSL needs a #version line and a `main`"
    );
    let module = kernels.shaders.load(&origin, &root)?;
    let cannot = || format!("{file} cannot be run");
    let words = module.words().with_context(cannot)?;
    let interface = spirv::reflect(words).with_context(cannot)?;
    let group_size = spirv::group_size(&spirv::load(words)?)
        .with_context(|| format!("{file}: its workgroup's size is no plain constant"))?;
    Ok(Inspection {
        options,
        guess: LaunchGuess::new(&interface, group_size),
        interface,
        group_size,
    })
}
