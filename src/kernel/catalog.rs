//! The kernels in `shaders/`, which are built into the binary.
//!
//! A file starts with a sentence on what it does. `// dtypes:` and, for casts, `// results:` list
//! dtypes or the groups `float`, `signed`, `unsigned`, `integer` and `fp8`. `// vec4` says that it
//! also compiles for 4-vectors.
//!
//! A kernel that is wrong even on an ideal device declares each way in which it is, with a case as
//! `ulpfuzz eval` takes it: `// wrong, rounded-quotient: floor_divide f32 1 0.1`.

use std::sync::Arc;

use include_dir::File;

use super::files::{BUILT_IN, SHADERS};
use super::{Code, Glsl, Kernel};
use crate::number::{Dtype, Kind};
use crate::reference::Reference;

/// The name of the kernel that is right on every conformant device.
pub const SOUND: &str = "sound";
/// The name of the kernel that is the op's own instruction.
pub const INSTRUCTION: &str = "instruction";

const DECLARES_WRONG: &str = "wrong, ";

impl Kernel {
    /// Whether it is a built-in kernel whose header says that it is wrong on an ideal device.
    pub fn is_declared_wrong(&self) -> bool {
        self.declarations().next().is_some()
    }

    /// Each is a cause, a colon, and a case.
    pub fn declarations(&self) -> impl Iterator<Item = &str> {
        let built_in = self.glsl().filter(|glsl| glsl.is_built_in);
        let lines = built_in.into_iter().flat_map(|glsl| header(&glsl.text));
        lines.filter_map(|line| line.strip_prefix(DECLARES_WRONG))
    }
}

fn header(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map_while(|line| line.strip_prefix("// "))
}

/// The built-in kernels of a reference: the bare instruction first, the sound one last if the dtype
/// has a library.
pub fn built_in(reference: &Arc<dyn Reference>) -> Vec<Kernel> {
    let folder = reference.shader_folder();
    let Some(folder) = folder.and_then(|folder| SHADERS.get_dir(folder)) else {
        return Vec::new();
    };
    let files = folder.files();
    let mut kernels: Vec<_> = files.filter_map(|file| load(file, reference)).collect();
    let dtype = reference.signature().input(0);
    if !SHADERS.contains(format!("{SOUND}/{dtype}.glsl")) {
        kernels.retain(|kernel| kernel.name != SOUND);
    }
    kernels.sort_by_key(|kernel| {
        let rank = match kernel.name.as_str() {
            INSTRUCTION => 0,
            SOUND => 2,
            _ => 1,
        };
        (rank, kernel.name.clone())
    });
    kernels
}

/// `None` if the file is for other dtypes.
fn load(file: &'static File, reference: &Arc<dyn Reference>) -> Option<Kernel> {
    let signature = reference.signature();
    let text = file.contents_utf8()?;
    let header: Vec<_> = header(text).collect();
    let allows = |key: &str, dtype: Dtype| {
        let words = header.iter().find_map(|line| line.strip_prefix(key));
        words.is_none_or(|words| words.split_whitespace().any(|word| names(word, dtype)))
    };
    if !allows("dtypes:", signature.input(0)) || !allows("results:", signature.output(0)) {
        return None;
    }
    let glsl = Glsl {
        path: format!("{BUILT_IN}{}", file.path().display()),
        text: text.into(),
        is_built_in: true,
        ..Glsl::default()
    };
    Some(Kernel {
        name: file.path().file_stem()?.to_str()?.into(),
        reference: reference.clone(),
        signature,
        summary: header.first()?,
        has_vector_variant: header.contains(&"vec4"),
        origin: None,
        code: Code::Glsl(glsl),
    })
}

fn names(word: &str, dtype: Dtype) -> bool {
    match word {
        "float" => dtype.is_float() && !dtype.is_fp8(),
        "fp8" => dtype.is_fp8(),
        "integer" => !dtype.is_float(),
        "signed" => dtype.kind == Kind::Signed,
        "unsigned" => dtype.kind == Kind::Unsigned,
        name => name == dtype.name,
    }
}
