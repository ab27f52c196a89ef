//! Preprocessed GLSL as a person would have written it.

use std::collections::HashSet;

/// The preprocessor's spacing, and a person's.
const RESPACINGS: [(&str, &str); 5] = [
    ("( ", "("),
    ("return(", "return ("),
    ("! ", "!"),
    ("~ ", "~"),
    ("(- ", "(-"),
];

/// The declarations that `kernel` needs, indented anew and with a line between functions. The text
/// has no comments.
pub fn tidy(text: &str) -> String {
    let declarations = declarations(text);
    let mut needed_names = HashSet::from(["kernel"]);
    let mut needed = Vec::new();
    // GLSL declares before it uses, so one pass from the end finds them all.
    for declaration in declarations.iter().rev() {
        if name(declaration).is_none_or(|name| needed_names.contains(name)) {
            needed_names.extend(declaration.split(|c: char| !c.is_alphanumeric() && c != '_'));
            needed.push(declaration);
        }
    }
    let mut tidied = String::new();
    for declaration in needed.into_iter().rev() {
        if declaration.contains('{') {
            tidied.push('\n');
        }
        tidied += declaration;
    }
    tidied
}

/// That of a constant or function.
fn name(declaration: &str) -> Option<&str> {
    let (before, _) = match declaration.starts_with("const ") {
        true => declaration.split_once('=')?,
        false => declaration.split('{').next()?.rsplit_once('(')?,
    };
    before.split_whitespace().last()
}

fn declarations(text: &str) -> Vec<String> {
    let mut declarations = Vec::new();
    let mut current = String::new();
    let mut depth = 0;
    let mut continued = false;
    for line in text.lines().map(str::trim) {
        let indent = depth + usize::from(continued && !line.starts_with(')'))
            - usize::from(line.starts_with('}'));
        let mut line = line.to_owned();
        for (from, to) in RESPACINGS {
            line = line.replace(from, to);
        }
        current += &format!("{}{line}\n", "    ".repeat(indent));
        depth = depth + line.matches('{').count() - line.matches('}').count();
        continued = !line.ends_with([';', '{', '}']) && !line.starts_with('#');
        if depth == 0 && !continued {
            declarations.push(std::mem::take(&mut current));
        }
    }
    declarations
}
