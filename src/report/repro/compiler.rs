//! `compile.sh`: the commands of the compilers under test.

use std::path::{Path, absolute};

use crate::process::CompilerCommand;
use crate::run::commands::repro::Compiler;

pub const INPUT: &str = "before.spv";
pub const OUTPUT: &str = "shader.spv";
/// A front end's module, on its way to an optimiser.
const BETWEEN: &str = "between.spv";

/// One line for each compiler.
pub fn commands(compilers: &[Compiler]) -> String {
    let mut lines = Vec::new();
    let mut module = INPUT;
    for (position, Compiler { run, .. }) in compilers.iter().enumerate() {
        let input = run.source.as_ref().map_or(module, |source| source.name);
        module = if position + 1 < compilers.len() {
            BETWEEN
        } else {
            OUTPUT
        };
        lines.push(command(&run.via, input, module));
    }
    lines.join("\n")
}

/// Each word is quoted, so the shell reads back just what the compiler was given.
fn command(via: &CompilerCommand, input: &str, output: &str) -> String {
    let mut words = via.words(Path::new(input), Path::new(output));
    for (index, word) in words.iter_mut().enumerate() {
        // A program with no slash is found on PATH.
        let may_be_file = index > 0 || word.contains('/');
        let is_ours = word == input || word == output;
        if may_be_file && !is_ours && Path::new(word).is_file() {
            // The script runs in another folder.
            if let Ok(path) = absolute(&word) {
                *word = path.to_string_lossy().into();
            }
        }
    }
    shell_words::join(words)
}

pub fn script(compilers: &[Compiler]) -> String {
    format!(
        "#!/bin/sh\n# Makes {OUTPUT}. Run it in its own folder.\nset -e\nrm -f {OUTPUT}\n{}\n",
        commands(compilers)
    )
}
