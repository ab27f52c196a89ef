//! What can be seen of GLSL without compiling it.

use std::path::Path;

use super::files::{Files, directive};
use crate::kernel::Glsl;
use crate::kernel::files::has_extension;

/// Whether a file is a shader with its own `main`, rather than a function for the harness to call.
pub fn is_whole_shader(glsl: &Glsl) -> bool {
    let texts = Files::new(glsl).reachable_texts();
    let code: String = texts.iter().map(|text| without_comments(text)).collect();
    let has_version = texts.iter().any(|text| version_line(text).is_some());
    let is_named_so = has_extension(Path::new(&glsl.path), "comp");
    (has_version && has_function(&code, "main")) || (is_named_so && !has_function(&code, "kernel"))
}

pub fn version_line(text: &str) -> Option<String> {
    let code = without_comments(text);
    let version = code.lines().find_map(|line| directive(line, "version"))?;
    Some(format!("#version {}", version.trim()))
}

fn has_function(code: &str, name: &str) -> bool {
    code.match_indices(name).any(|(start, _)| {
        let after = &code[start + name.len()..];
        code[..start].ends_with(char::is_whitespace) && after.trim_start().starts_with('(')
    })
}

fn without_comments(mut text: &str) -> String {
    let mut code = String::new();
    while let Some((before, after)) = text.split_once('/') {
        code += before;
        text = if let Some(comment) = after.strip_prefix('*') {
            code.push(' ');
            comment.split_once("*/").map_or("", |(_, rest)| rest)
        } else if after.starts_with('/') {
            after.find('\n').map_or("", |end| &after[end..])
        } else {
            code.push('/');
            after
        };
    }
    code + text + "\n"
}
