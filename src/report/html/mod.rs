//! The report as one page that needs no other file. maud escapes all text, and the script reads
//! only the DOM.

mod matrix;
mod plot;

use std::path::Path;

use maud::{DOCTYPE, Markup, PreEscaped, html};
use strum::VariantArray;

use super::detail;
use super::digest::{Digest, News};
use super::text::{command, counted};
use crate::corpus::{Example, Finding, Status};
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
                nav {
                    a href="#changed" { "What changed" }
                    a href="#tested" { "What was tested" }
                    a href="#findings" { "Findings" }
                    a href="#plots" { "Error against input" }
                }
                (sections(digest, corpus))
                script { (PreEscaped(include_str!("page.js"))) }
            }
        }
    };
    // maud escapes markup, but neither control characters nor those that reorder text.
    plain_lines(&page.into_string())
}

fn sections(digest: &Digest, corpus: &Path) -> Markup {
    html! {
        section #changed {
            h2 { "What changed" }
            (changes(digest))
        }
        section #tested {
            h2 { "What was tested" }
            (matrix::legend())
            @for coverage in &digest.devices { (matrix::render(digest, coverage)) }
        }
        section #findings {
            h2 { "Findings" }
            (filters())
            @for (index, each) in digest.findings.iter().enumerate() {
                (finding(index, each, corpus))
            }
        }
        section #plots {
            h2 { "Error against input" }
            (plot::all(digest))
        }
    }
}

fn changes(digest: &Digest) -> Markup {
    let header = [
        "change", "id", "verdict", "cause", "kernel", "example", "where",
    ];
    html! {
        @for error in &digest.errors { p.error { (error) } }
        @if digest.news.is_empty() {
            p { "Nothing: every finding is accepted or fixed, as before." }
        } @else {
            div.wide { table {
                tr { @for title in header { th { (title) } } }
                @for news in digest.news.iter().take(LISTED) {
                    (change(news, &digest.findings[news.finding]))
                }
            } }
        }
        @if digest.news.len() > LISTED {
            p {
                "And " (counted(digest.news.len() - LISTED, "more change"))
                ", among the " a href="#findings" { "findings" } "."
            }
        }
        @for note in &digest.notes { p.quiet { "Note: " (note) } }
    }
}

fn change(news: &News, finding: &Finding) -> Markup {
    let colour = if news.state.is_none_or(|state| state.fails()) {
        Status::New
    } else if finding.status == Status::Fixed {
        Status::Fixed
    } else {
        Status::Known
    };
    html! {
        tr {
            td { span.tag.(colour) { (news.label()) } }
            td { a href={ "#f" (news.finding) } { code { (finding.id) } } }
            td { (finding.class.verdict) }
            td { (finding.class.cause) }
            td { (detail::subject(finding)) }
            td { code { (detail::first_example(finding)) } }
            td { (news.detail) }
        }
    }
}

fn filters() -> Markup {
    let hint = "op, dtype, kernel, cause, device, id or note";
    html! {
        div.filters {
            input #words type="search" aria-label="Words" placeholder=(hint);
            select #status aria-label="Status" {
                option value="" { "any status" }
                @for status in Status::VARIANTS { option { (status) } }
            }
            select #verdict aria-label="Verdict" {
                option value="" { "any verdict" }
                @for verdict in Verdict::VARIANTS { option { (verdict) } }
            }
            output #shown {}
        }
    }
}

fn finding(index: usize, finding: &Finding, corpus: &Path) -> Markup {
    let status = finding.status;
    let repro = command(&["repro", &finding.id], corpus);
    let accept = command(&["triage", "accept", &finding.id, "--note", "why"], corpus);
    html! {
        details.finding id={ "f" (index) } data-status=(status)
            data-verdict=(finding.class.verdict) data-note=[&finding.note]
        {
            summary {
                span.tag.(status) { (status) } " "
                code { (finding.id) } " "
                b { (detail::fault(finding)) } " "
                (detail::subject(finding)) " "
                code { (detail::first_example(finding)) } " "
                span.quiet { (finding.scope().unwrap_or("any device")) }
            }
            dl {
                @for (label, fact) in detail::facts(finding) { dt { (label) } dd { (fact) } }
                dt { "to file it" } dd { code { (repro) } }
                @if status == Status::New { dt { "to accept it" } dd { code { (accept) } } }
            }
            @for each in &finding.examples { (example(finding, each)) }
        }
    }
}

fn example(finding: &Finding, example: &Example) -> Markup {
    html! {
        div.wide { table.values {
            caption { (example.region) ", as " (example.form) }
            @for row in detail::values(finding, example) {
                tr { @for cell in row { td { (cell) } } }
            }
        } }
    }
}
