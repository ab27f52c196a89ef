//! The SPIR-V of a user's whole shader, which a device sees only once it is validated.

use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Error, Result, anyhow};
use rspirv::binary::Assemble;

use super::compile::validate;
use super::files::name_from;
use crate::spirv::{self, Locations, Vulkan};

/// The newest SPIR-V that Vulkan 1.2 takes.
const DEVICE_VERSION: (u8, u8) = (1, 5);

/// All of a kernel's dtypes and forms share one.
#[derive(Debug)]
pub struct UserModule {
    /// As in a `.spv` file, and not yet checked.
    pub bytes: Vec<u8>,
    pub source_digest: String,
    pub locations: Locations,
    valid_words: OnceLock<Result<Vec<u32>, String>>,
}

impl UserModule {
    /// The files in its debug information are named from `root`.
    pub fn new(bytes: Vec<u8>, root: &Path) -> Self {
        let root = root.to_owned();
        let rename = move |name: &str| Some(name_from(&root, Path::new(name)));
        let words = spirv::words(&bytes).unwrap_or_default();
        Self {
            source_digest: sha1_smol::Sha1::from(&bytes).digest().to_string(),
            locations: Locations::new(words, Vec::new(), rename),
            bytes,
            valid_words: OnceLock::new(),
        }
    }

    /// For a module that was compiled here, from source with this digest.
    pub fn with_digest(self, source_digest: String) -> Self {
        Self {
            source_digest,
            ..self
        }
    }

    /// The module without debug information, if it is valid.
    pub fn words(&self) -> Result<&[u32]> {
        let check = || valid_words(&self.bytes).map_err(|error| format!("{error:#}"));
        let checked = self.valid_words.get_or_init(check);
        checked.as_deref().map_err(|error| anyhow!("{error}"))
    }
}

fn valid_words(bytes: &[u8]) -> Result<Vec<u32>> {
    // Compilers often get debug information wrong, and no device sees it.
    let mut module = spirv::load(&spirv::words(bytes)?)?;
    let verdict = validate(&module.assemble(), Vulkan::OfUsers);
    // What 1.6 adds for compute shaders needs a capability that is refused in any version.
    if let Some(header) = &mut module.header
        && header.version() > DEVICE_VERSION
    {
        header.set_version(DEVICE_VERSION.0, DEVICE_VERSION.1);
    }
    let words = module.assemble();
    match verdict {
        Ok(()) => Ok(words),
        Err(error) => Err(with_interface(error, &words)),
    }
}

/// Adds what an invalid module declares, if that much can be read.
fn with_interface(error: Error, words: &[u32]) -> Error {
    let Ok(interface) = spirv::reflect(words) else {
        return error;
    };
    let mut text = format!("{error:#}\nIt has:");
    for buffer in &interface.buffers {
        text += &format!("\n  {buffer}");
    }
    for parameter in &interface.parameters {
        text += &format!("\n  {parameter}");
    }
    Error::msg(text)
}
