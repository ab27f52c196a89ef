//! A bug's source: the culprit's line, or the kernel's text where no one line is at fault.

use maud::{Markup, html};

use crate::corpus::Finding;
use crate::kernel::{self, Source};
use crate::report::diagnostic::SourceLine;

/// Of a longer kernel only the end is shown, which is where its entry point is.
const MAX_LINES: usize = 12;

pub fn render(finding: &Finding, culprit: Option<&SourceLine>) -> Markup {
    if let Some(line) = culprit.filter(|line| !line.text.is_empty()) {
        return culprit_line(line);
    }
    if let Some(line) = culprit {
        return html! { p { code { (line.file) ":" (line.line) } } };
    }
    let Some(text) = kernel_text(finding) else {
        return html! {};
    };
    let lines: Vec<_> = text.trim().lines().collect();
    let first = lines.len().saturating_sub(MAX_LINES);
    html! {
        pre {
            span.quiet { (finding.kernel) "\n" @if first > 0 { "…\n" } }
            (lines[first..].join("\n"))
        }
    }
}

fn culprit_line(source: &SourceLine) -> Markup {
    let SourceLine { text, span, .. } = source;
    html! {
        pre {
            span.quiet { (source.file) ":" (source.line) "\n" }
            (text[..span.start].trim_start()) mark { (text[span.clone()]) } (text[span.end..])
            @if let Some(label) = &source.label { "\n" span.values { (label) } }
        }
    }
}

/// `None` for a kernel that has no text for people, such as a module or a framework's function.
fn kernel_text(finding: &Finding) -> Option<String> {
    let Some(user) = &finding.user_kernel else {
        let kernels = kernel::built_in(&finding.contract.reference);
        let kernel = kernels.iter().find(|each| each.name == finding.kernel)?;
        let lines = kernel.glsl()?.text.lines();
        let code: Vec<_> = lines.skip_while(|line| line.starts_with("//")).collect();
        return Some(code.join("\n"));
    };
    match &user.origin.source {
        Source::Module(_) | Source::Library(_) => None,
        _ => Some(user.copy.clone()),
    }
}
