//! The kernels in `shaders/`, which are built into the binary.
//!
//! A file starts with a sentence on what it does. `// dtypes:` and, for casts, `// results:` list dtypes or the groups
//! `float`, `signed`, `unsigned`, `integer` and `fp8`. `// vec4` says that it also compiles for 4-vectors.

use std::sync::Arc;

use include_dir::Dir;

use super::files::{BUILT_IN, SHADERS};
use super::{Code, Glsl, Kernel};
use crate::number::{Dtype, Kind};
use crate::reference::Reference;

/// The name of the kernel that is right on every conformant device.
pub const SOUND: &str = "sound";

/// The built-in kernels of a reference: the bare instruction first, the sound one last if the dtype has a library.
pub fn built_in(reference: &Arc<dyn Reference>) -> Vec<Kernel> {
    let signature = reference.signature();
    let files = reference
        .shader_folder()
        .and_then(|folder| SHADERS.get_dir(folder))
        .into_iter()
        .flat_map(Dir::files);
    let mut kernels: Vec<_> = files
        .filter_map(|file| {
            let text = file.contents_utf8()?;
            let header = || text.lines().map_while(|line| line.strip_prefix("// "));
            let lists = |key: &str, dtype: Dtype| {
                header()
                    .find_map(|line| line.strip_prefix(key))
                    .is_none_or(|words| words.split_whitespace().any(|word| names(word, dtype)))
            };
            let kernel = Kernel {
                name: file.path().file_stem()?.to_str()?.into(),
                reference: reference.clone(),
                signature,
                summary: header().next()?,
                has_vector_variant: header().any(|line| line == "vec4"),
                origin: None,
                code: Code::Glsl(Glsl {
                    is_built_in: true,
                    path: format!("{BUILT_IN}{}", file.path().display()),
                    text: text.into(),
                    ..Glsl::default()
                }),
            };
            (lists("dtypes:", signature.input(0)) && lists("results:", signature.output(0)))
                .then_some(kernel)
        })
        .collect();
    kernels.retain(|kernel| {
        kernel.name != SOUND || SHADERS.contains(format!("{SOUND}/{}.glsl", signature.input(0)))
    });
    kernels.sort_by_key(|kernel| {
        (
            kernel.name == SOUND,
            kernel.name != "instruction",
            kernel.name.clone(),
        )
    });
    kernels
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
