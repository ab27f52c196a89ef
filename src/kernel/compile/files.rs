//! The files that one shader includes.

use std::collections::HashMap;
use std::path::PathBuf;

use glslang::error::GlslangError;
use glslang::include::{IncludeHandler, IncludeResult, IncludeType};

use crate::kernel::files::{BUILT_IN, SHADERS, abridged, is_within, read_source};
use crate::kernel::{Glsl, declaration};

/// The name by which the harness includes the kernel.
pub const KERNEL: &str = "ulpfuzz-kernel";
/// Stands for `"` in a file's name.
const QUOTE: &str = "\u{201d}";
const MAX_DEPTH: usize = 64;
const MAX_INCLUDES: usize = 4096;
const MAX_MIB: usize = 16;

struct File {
    name: String,
    text: String,
}

pub struct Files<'a> {
    glsl: &'a Glsl,
    /// Each file's text, by its name.
    opened: HashMap<String, String>,
    /// These count a file each time that it is included.
    includes: usize,
    bytes: usize,
    passed_limit: Option<String>,
}

impl<'a> Files<'a> {
    pub fn new(glsl: &'a Glsl) -> Self {
        Self {
            glsl,
            opened: HashMap::new(),
            includes: 0,
            bytes: 0,
            passed_limit: None,
        }
    }

    /// The first error, with the line that it is about.
    pub fn describe(&self, error: &GlslangError) -> String {
        if let Some(limit) = &self.passed_limit {
            return format!(
                "{}: {limit}; give its headers include guards",
                self.glsl.path
            );
        }
        let (GlslangError::ParseError(log)
        | GlslangError::PreprocessError(log)
        | GlslangError::LinkError(log)) = error
        else {
            return error.to_string();
        };
        let first = log
            .log
            .lines()
            .find_map(|line| line.strip_prefix("ERROR: "))
            .unwrap_or(&log.log)
            .trim();
        let quoted = self.opened.iter().find_map(|(name, text)| {
            let number: usize = first
                .strip_prefix(name)?
                .strip_prefix(':')?
                .split(':')
                .next()?
                .parse()
                .ok()?;
            let line = text.lines().nth(number.checked_sub(1)?)?;
            Some(format!(
                "{first}\n{number:>5} | {}",
                abridged(line.trim_end())
            ))
        });
        // An error with no line of its own is in the call, so it is about the declaration.
        quoted.unwrap_or_else(|| {
            let message =
                first.trim_start_matches(|c: char| c.is_ascii_digit() || ": ".contains(c));
            format!(
                "{}: {message}{}",
                self.glsl.path,
                declaration::quote(self.glsl)
            )
        })
    }

    fn find(&self, header: &str, includer: &str) -> Option<File> {
        let beside = |file: &str| PathBuf::from(file.replace(QUOTE, "\"")).with_file_name(header);
        match includer.strip_prefix(BUILT_IN) {
            _ if header == KERNEL => Some(File {
                name: self.glsl.path.clone(),
                text: self.glsl.text.clone(),
            }),
            Some(includer) => built_in(beside(includer)).or_else(|| built_in(header.into())),
            None if includer.is_empty() => built_in(header.into()),
            None => self
                .on_disk(beside(includer))
                .or_else(|| {
                    self.glsl
                        .include_folders
                        .iter()
                        .find_map(|folder| self.on_disk(folder.join(header)))
                })
                .or_else(|| built_in(header.into())),
        }
    }

    fn on_disk(&self, path: PathBuf) -> Option<File> {
        if self
            .glsl
            .confined_to
            .as_ref()
            .is_some_and(|project| !is_within(project, &path))
        {
            return None;
        }
        Some(File {
            name: path.display().to_string(),
            text: read_source(&path).ok()?,
        })
    }

    /// Counts one more include against the limits.
    fn count(&mut self, file: &File, depth: usize) -> Result<(), String> {
        self.includes += 1;
        self.bytes += file.text.len();
        if depth > MAX_DEPTH {
            Err(format!("its includes nest more than {MAX_DEPTH} deep"))
        } else if self.includes > MAX_INCLUDES {
            Err(format!("it includes files more than {MAX_INCLUDES} times"))
        } else if self.bytes > MAX_MIB << 20 {
            Err(format!("its includes come to more than {MAX_MIB} MiB"))
        } else {
            Ok(())
        }
    }
}

fn built_in(path: PathBuf) -> Option<File> {
    let text = SHADERS.get_file(&path)?.contents_utf8()?.to_owned();
    Some(File {
        name: format!("{BUILT_IN}{}", path.display()),
        text,
    })
}

impl IncludeHandler for Files<'_> {
    fn include(
        &mut self,
        _: IncludeType,
        header: &str,
        includer: &str,
        depth: usize,
    ) -> Option<IncludeResult> {
        let file = self.find(header, includer)?;
        if let Err(limit) = self.count(&file, depth) {
            self.passed_limit = Some(limit);
            return None;
        }
        // The harness supplies the version line, which may only come first.
        let lines = file.text.lines().map(|line| {
            if line.trim_start().starts_with("#version") {
                ""
            } else {
                line
            }
        });
        let data = lines.flat_map(|line| [line, "\n"]).collect();
        // The name goes into a #line directive, which has no escapes.
        let name = file.name.replace('"', QUOTE);
        self.opened.insert(name.clone(), file.text);
        Some(IncludeResult { name, data })
    }
}
