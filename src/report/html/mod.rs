//! The report as one page that needs no other file. maud escapes all text, and the script reads only the DOM.

mod matrix;
mod plot;

use std::path::Path;

use maud::{DOCTYPE, Markup, PreEscaped, html};
use strum::VariantArray;

use super::detail;
use super::digest::Digest;
use super::text::{command, counted};
use crate::corpus::{Finding, Status};
use crate::terminal::plain_lines;
use crate::triage::Verdict;

/// More changes than this are for the filters.
const LISTED: usize = 100;

pub fn render(digest: &Digest, corpus: &Path) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "ulpfuzz: " (digest.headline()) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                h1 { "ulpfuzz: " (digest.headline()) }
                nav { a href="#changed" { "What changed" } a href="#tested" { "What was tested" } a href="#findings" { "Findings" } a href="#plots" { "Error against input" } }
                section #changed { h2 { "What changed" } (changes(digest)) }
                section #tested { h2 { "What was tested" } (matrix::legend()) @for coverage in &digest.devices { (matrix::render(digest, coverage)) } }
                section #findings {
                    h2 { "Findings" }
                    (filters())
                    @for (index, each) in digest.findings.iter().enumerate() { (finding(index, each, corpus)) }
                }
                section #plots { h2 { "Error against input" } (plot::all(digest)) }
                script { (PreEscaped(include_str!("page.js"))) }
            }
        }
    };
    // maud escapes markup, but neither control characters nor those that reorder text.
    plain_lines(&page.into_string())
}

fn changes(digest: &Digest) -> Markup {
    html! {
        @for error in &digest.errors { p.error { (error) } }
        @if digest.news.is_empty() { p { "Nothing: every finding is accepted or fixed, as before." } } @else {
            div.wide { table {
                tr { th { "change" } th { "id" } th { "verdict" } th { "cause" } th { "kernel" } th { "example" } th { "where" } }
                @for news in digest.news.iter().take(LISTED) {
                    @let finding = &digest.findings[news.finding];
                    tr {
                        td { span.tag.(if news.state.is_none_or(|state| state.fails()) { Status::New } else if finding.status == Status::Fixed { Status::Fixed } else { Status::Known }) { (news.label()) } }
                        td { a href={ "#f" (news.finding) } { code { (finding.id) } } }
                        td { (finding.class.verdict) }
                        td { (finding.class.cause) }
                        td { (finding.contract.label) " " (finding.kernel) }
                        td { code { (finding.describe(&finding.examples[0])) } }
                        td { (news.detail) }
                    }
                }
            } }
        }
        @if digest.news.len() > LISTED { p { "And " (counted(digest.news.len() - LISTED, "more change")) ", among the " a href="#findings" { "findings" } "." } }
        @for note in &digest.notes { p.quiet { "Note: " (note) } }
    }
}

fn filters() -> Markup {
    html! {
        div.filters {
            input #words type="search" aria-label="Words" placeholder="op, dtype, kernel, cause, device, id or note";
            select #status aria-label="Status" { option value="" { "any status" } @for status in [Status::New, Status::Known, Status::Fixed] { option { (status) } } }
            select #verdict aria-label="Verdict" { option value="" { "any verdict" } @for verdict in Verdict::VARIANTS { option { (verdict) } } }
            output #shown {}
        }
    }
}

fn finding(index: usize, finding: &Finding, corpus: &Path) -> Markup {
    let Finding {
        id,
        status,
        class,
        contract,
        kernel,
        note,
        ..
    } = finding;
    html! {
        details.finding id={ "f" (index) } data-status=(status) data-verdict=(class.verdict) data-note=[note] {
            summary {
                span.tag.(status) { (status) } " " code { (id) } " " b { (class.verdict) ", " (class.cause) } " " (contract.label) " " (kernel) " "
                code { (finding.describe(&finding.examples[0])) } " " span.quiet { (finding.scope().unwrap_or("any device")) }
            }
            dl {
                @for (label, fact) in detail::facts(finding) { dt { (label) } dd { (fact) } }
                dt { "to file it" } dd { code { (command(&["repro", id], corpus)) } }
                @if *status == Status::New { dt { "to accept it" } dd { code { (command(&["triage", "accept", id, "--note", "why"], corpus)) } } }
            }
            @for example in &finding.examples {
                div.wide { table.values {
                    caption { (example.region) ", as " (example.form) }
                    @for row in detail::values(finding, example) { tr { @for cell in row { td { (cell) } } } }
                } }
            }
        }
    }
}
