//! The files that show one finding without ulpfuzz. A user's text reaches only the GLSL and,
//! escaped, the bug report.

use anyhow::{Result, ensure};
use rspirv::binary::Disassemble;

use super::Files;
use super::bug_report::bug_report;
use super::header::header;
use crate::kernel::{Code, Glsl, Kernel};
use crate::run::commands::repro::Reproducer;
use crate::spirv;

const MAKEFILE: &str = "\
    run: runner\n\t./runner\n\n\
    runner: runner.c case.h\n\t$(CC) -o runner runner.c -lvulkan\n";

pub fn shader_files(reproducer: &Reproducer) -> Result<Files> {
    let shader = &reproducer.shader;
    let kernel = &reproducer.test.kernel;
    ensure!(
        shader.launch.is_none(),
        "the C runner cannot launch your own module; `ulpfuzz eval` shows one case of it"
    );
    let body = if reproducer.example.form.mode.vector {
        vector_variant(kernel, &shader.prelude)?
    } else {
        kernel.standalone()?
    };
    let source = format!("{}\n{body}\n{}", shader.prelude, shader.main);
    let words = &shader.pipeline.words;
    let module = spirv::load(words)?;
    Ok(vec![
        ("README.md", bug_report(reproducer, &body).into()),
        ("shader.comp", source.into()),
        ("shader.spv", bytemuck::cast_slice(words).to_vec()),
        ("shader.spvasm", (module.disassemble() + "\n").into()),
        ("case.h", header(reproducer, &module).into()),
        ("runner.c", include_str!("runner.c").into()),
        ("Makefile", MAKEFILE.into()),
    ])
}

/// [`Kernel::standalone`] for 4-vectors. That needs a scalar function to call, so the variant is
/// expanded after one.
fn vector_variant(kernel: &Kernel, prelude: &str) -> Result<String> {
    const DIVIDER: &str = "ulpfuzz_vectors";
    let types = prelude
        .lines()
        .filter(|line| line.starts_with("#define T ") || line.starts_with("#define RESULT_T "));
    let types = types.collect::<Vec<_>>().join("\n");
    let mut both = kernel.clone();
    if let Code::Glsl(Glsl { text, .. }) = &mut both.code {
        *text =
            format!("{text}\nconst int {DIVIDER} = 0;\n#undef T\n#undef RESULT_T\n{types}\n{text}");
    }
    Ok(both
        .standalone()?
        .lines()
        .skip_while(|line| !line.contains(DIVIDER))
        .skip(1)
        .flat_map(|line| [line, "\n"])
        .collect())
}
