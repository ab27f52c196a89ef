//! `compile.sh`: the command of a compiler under test.

use std::path::{Path, absolute};

use crate::process::CompilerCommand;

pub const INPUT: &str = "before.spv";
pub const OUTPUT: &str = "shader.spv";

/// Each word is quoted, so the shell reads back just what the compiler was given.
pub fn command(via: &CompilerCommand) -> String {
    let mut words = via.words(Path::new(INPUT), Path::new(OUTPUT));
    for (index, word) in words.iter_mut().enumerate() {
        // A program with no slash is found on PATH.
        let may_be_file = index > 0 || word.contains('/');
        let is_ours = word == INPUT || word == OUTPUT;
        if may_be_file && !is_ours && Path::new(word).is_file() {
            // The script runs in another folder.
            if let Ok(path) = absolute(&word) {
                *word = path.to_string_lossy().into();
            }
        }
    }
    shell_words::join(words)
}

pub fn script(via: &CompilerCommand) -> String {
    format!(
        "#!/bin/sh\n# Compiles {INPUT} to {OUTPUT}. Run it in its own folder.\n\
         rm -f {OUTPUT}\nexec {}\n",
        command(via)
    )
}
