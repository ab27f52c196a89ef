//! The files that one shader includes.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use super::glslang::{Header, Includer, Log};
use crate::kernel::files::{BUILT_IN, SHADERS, abridged, is_within, name_from, read_source};
use crate::kernel::{Glsl, declaration};
use crate::spirv::SourceFile;

/// The file that the harness's own lines are said to be in.
pub const HARNESS: &str = "ulpfuzz-harness";
/// The name by which the harness includes the kernel.
pub const KERNEL: &str = "ulpfuzz-kernel";
/// Stands for `"` in a file's name.
const QUOTE: &str = "\u{201d}";
const MAX_DEPTH: usize = 64;
const MAX_INCLUDES: usize = 4096;
const MAX_MIB: usize = 16;

pub struct Files<'a> {
    glsl: &'a Glsl,
    /// Each file's text, by its name.
    opened: BTreeMap<String, String>,
    /// These count a file each time that it is included.
    includes: usize,
    bytes: usize,
    passed_limit: Option<String>,
}

impl<'a> Files<'a> {
    pub fn new(glsl: &'a Glsl) -> Self {
        Self {
            glsl,
            opened: BTreeMap::new(),
            includes: 0,
            bytes: 0,
            passed_limit: None,
        }
    }

    /// The files that were included, with the lines that the user knows.
    pub fn opened(&self) -> Vec<SourceFile> {
        let file = |(name, text): (&String, &String)| {
            let is_kernel = *name == quotable(&self.glsl.path);
            let written = self.glsl.expression.as_ref().filter(|_| is_kernel);
            SourceFile {
                name: name.clone(),
                text: written.unwrap_or(text).clone(),
            }
        };
        self.opened.iter().map(file).collect()
    }

    /// The kernel's text, and that of each file that an `#include` in them names, under any `#if`.
    pub fn reachable_texts(&self) -> Vec<String> {
        let mut files = vec![SourceFile {
            name: self.glsl.path.clone(),
            text: self
                .glsl
                .expression
                .clone()
                .unwrap_or(self.glsl.text.clone()),
        }];
        let mut seen = HashSet::new();
        let mut next = 0;
        while next < files.len().min(MAX_INCLUDES) {
            let includer = files[next].clone();
            for header in includer.text.lines().filter_map(included_name) {
                let found = self.find(header, &includer.name);
                files.extend(found.filter(|file| seen.insert(identity(&file.name))));
            }
            next += 1;
        }
        files.into_iter().map(|file| file.text).collect()
    }

    /// The first error, with the line that it is about.
    pub fn describe(&self, log: &Log) -> String {
        if let Some(limit) = &self.passed_limit {
            return format!(
                "{}: {limit}; give its headers include guards",
                self.glsl.path
            );
        }
        let first = log
            .0
            .lines()
            .find_map(|line| line.strip_prefix("ERROR: "))
            .unwrap_or(&log.0)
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
        if first.contains("'main' : function already has a body") {
            return format!(
                "{}: it defines `main`; a whole shader needs a #version line and a file of its own",
                self.glsl.path
            );
        }
        // An error with no line of its own is in the call, so it is about the declaration.
        quoted.unwrap_or_else(|| {
            let message = first
                .trim_start_matches(HARNESS)
                .trim_start_matches(|c: char| c.is_ascii_digit() || ": ".contains(c));
            format!(
                "{}: {message}{}",
                self.glsl.path,
                declaration::quote(self.glsl)
            )
        })
    }

    fn find(&self, header: &str, includer: &str) -> Option<SourceFile> {
        let beside = |file: &str| PathBuf::from(file.replace(QUOTE, "\"")).with_file_name(header);
        match includer.strip_prefix(BUILT_IN) {
            _ if header == KERNEL => Some(SourceFile {
                name: self.glsl.path.clone(),
                text: self.glsl.text.clone(),
            }),
            Some(includer) => built_in(beside(includer)).or_else(|| built_in(header.into())),
            None if includer == HARNESS => built_in(header.into()),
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

    fn on_disk(&self, path: PathBuf) -> Option<SourceFile> {
        if self
            .glsl
            .confined_to
            .as_ref()
            .is_some_and(|project| !is_within(project, &path))
        {
            return None;
        }
        Some(SourceFile {
            name: path.display().to_string(),
            text: read_source(&path).ok()?,
        })
    }

    /// Counts one more include against the limits.
    fn count(&mut self, file: &SourceFile, depth: usize) -> Result<(), String> {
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

fn built_in(path: PathBuf) -> Option<SourceFile> {
    let text = SHADERS.get_file(&path)?.contents_utf8()?.to_owned();
    Some(SourceFile {
        name: format!("{BUILT_IN}{}", path.display()),
        text,
    })
}

impl Includer for Files<'_> {
    fn include(&mut self, header: &str, includer: &str, depth: usize) -> Option<Header> {
        let file = self.find(header, includer)?;
        if let Err(limit) = self.count(&file, depth) {
            self.passed_limit = Some(limit);
            return None;
        }
        let mut text = String::new();
        for line in file.text.lines() {
            // The harness supplies the version line, which may only come first. Without `#line`,
            // each line keeps the number that it has in its file.
            if directive(line, "version").is_none() && directive(line, "line").is_none() {
                text += line;
            }
            text.push('\n');
        }
        let name = quotable(&file.name);
        self.opened.insert(name.clone(), text.clone());
        Some(Header { name, text })
    }
}

/// What follows `#NAME`, if the line is that directive.
pub fn directive<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    let rest = line.trim_start().strip_prefix('#')?;
    rest.trim_start().strip_prefix(name)
}

fn included_name(line: &str) -> Option<&str> {
    directive(line, "include")?.split(['"', '<', '>']).nth(1)
}

/// A name goes into a #line directive, which has no escapes.
fn quotable(name: &str) -> String {
    name.replace('"', QUOTE)
}

/// The same for every way to one file.
fn identity(name: &str) -> PathBuf {
    Path::new(name).canonicalize().unwrap_or(name.into())
}

/// Turns the compiler's name for a file into a location's.
pub fn location_name(glsl: &Glsl) -> impl Fn(&str) -> Option<String> + Send + use<> {
    let root = glsl.root.clone();
    move |name| match name.strip_prefix(BUILT_IN) {
        _ if name == HARNESS => None,
        Some(file) => Some(format!("shaders/{file}")),
        None => Some(name_from(&root, &identity(&name.replace(QUOTE, "\"")))),
    }
}
