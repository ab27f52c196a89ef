//! Preprocessed GLSL as a person would have written it.

/// The declarations that `kernel` needs, indented anew and with a line between functions. The text has no comments.
pub fn tidy(text: &str) -> String {
    let mut declarations = declarations(text);
    let words = |text: &str| {
        text.split(|c: char| !c.is_alphanumeric() && c != '_')
            .map(String::from)
            .collect::<Vec<_>>()
    };
    let mut needed = vec!["kernel".to_owned()];
    // GLSL declares before it uses, so one pass from the end finds them all.
    declarations.reverse();
    declarations.retain(|declaration| {
        let is_needed = name(declaration).is_none_or(|name| needed.iter().any(|word| word == name));
        needed.extend(words(declaration).into_iter().filter(|_| is_needed));
        is_needed
    });
    let spaced = |declaration: &String| {
        format!(
            "{}{declaration}",
            if declaration.contains('{') { "\n" } else { "" }
        )
    };
    declarations.iter().rev().map(spaced).collect()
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
    let (mut declarations, mut current, mut depth, mut continued) =
        (Vec::new(), String::new(), 0, false);
    for line in text.lines().map(str::trim) {
        let indent = depth + usize::from(continued && !line.starts_with(')'))
            - usize::from(line.starts_with('}'));
        let line = [
            ("( ", "("),
            ("return(", "return ("),
            ("! ", "!"),
            ("~ ", "~"),
            ("(- ", "(-"),
        ]
        .iter()
        .fold(line.to_owned(), |line, (from, to)| line.replace(from, to));
        current += &format!("{}{line}\n", "    ".repeat(indent));
        depth = depth + line.matches('{').count() - line.matches('}').count();
        continued = !line.ends_with([';', '{', '}']) && !line.starts_with('#');
        if depth == 0 && !continued {
            declarations.push(std::mem::take(&mut current));
        }
    }
    declarations
}
