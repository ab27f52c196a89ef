//! The files that show one bug without ulpfuzz. A user's text reaches a program only as a quoted
//! word or an escaped comment.

use anyhow::{Context, Result};

use super::bug_report::bug_report;
use super::header::header;
use super::needs::needs;
use super::wording::{addressee, provenance, source_file, title};
use super::{Files, amber, compiler};
use crate::kernel::{Code, Glsl, Kernel};
use crate::run::commands::repro::Reproducer;
use crate::spirv;

const RUN: &str = "run: runner\n\t./runner\n";
/// A compiler that hangs must not hang `make`.
const COMPILE_AND_RUN: &str = "\
    run: runner\n\ttimeout 30 sh compile.sh\n\t./runner\n\n\
    before: runner\n\t./runner '' before.spv\n";
const BUILD: &str = "runner: runner.c case.h\n\t$(CC) -o runner runner.c -lvulkan\n";

pub fn shader_files(reproducer: &Reproducer) -> Result<Files> {
    let shader = &reproducer.shader;
    let dispatch = &reproducer.dispatch;
    let words = &dispatch.pipeline.words;
    let function = function(reproducer)?;
    let needs = needs(&dispatch.pipeline, &spirv::load(words)?);
    let title = title(reproducer);
    let comments = [
        title.clone(),
        format!("It fails {}.", reproducer.example.form.in_words()),
        provenance(reproducer),
        addressee(reproducer.finding.class.verdict).into(),
    ];
    let mut files = vec![
        (
            "README.md",
            bug_report(reproducer, function.as_deref()).into(),
        ),
        ("shader.spv", binary(words)),
        ("case.h", header(&title, dispatch, &needs).into()),
        ("runner.c", include_str!("runner.c").into()),
        (
            "test.amber",
            amber::script(&comments, dispatch, &needs)?.into(),
        ),
    ];
    match &function {
        Some(function) => {
            let source = format!("{}\n{function}\n{}", shader.prelude, shader.main);
            files.push(("shader.comp", source.into()));
        }
        None => {
            if let Some((name, path)) = source_file(reproducer) {
                let cannot = || format!("cannot read {}", path.display());
                files.push((name, std::fs::read(path).with_context(cannot)?));
            }
        }
    }
    let Some(last) = reproducer.compilers.last() else {
        files.push(("shader.spvasm", spirv::disassemble(words)?.into()));
        files.push(("Makefile", format!("{RUN}\n{BUILD}").into()));
        return Ok(files);
    };
    let input = &shader.pipeline.words;
    files.push((compiler::INPUT, binary(input)));
    files.push(("before.spvasm", spirv::disassemble(input)?.into()));
    if let Some(source) = &reproducer.compilers[0].run.source {
        files.push((source.name, source.text.clone().into()));
    }
    if last.output.is_some() {
        files.push(("after.spv", binary(words)));
        files.push(("after.spvasm", spirv::disassemble(words)?.into()));
    }
    files.push(("compile.sh", compiler::script(&reproducer.compilers).into()));
    files.push(("Makefile", format!("{COMPILE_AND_RUN}\n{BUILD}").into()));
    Ok(files)
}

/// The GLSL of the kernel. `None` for a whole shader.
fn function(reproducer: &Reproducer) -> Result<Option<String>> {
    let kernel = &reproducer.kernel;
    if reproducer.shader.launch.is_some() {
        return Ok(None);
    }
    let mut glsl = if reproducer.example.form.mode.vector {
        vector_variant(kernel, &reproducer.shader.prelude)?
    } else {
        kernel.standalone()?
    };
    if reproducer.is_cut_down {
        glsl = glsl.lines().flat_map(|line| [line.trim(), "\n"]).collect();
    }
    Ok(Some(glsl))
}

fn binary(words: &[u32]) -> Vec<u8> {
    bytemuck::cast_slice(words).to_vec()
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
