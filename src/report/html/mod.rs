//! The report as one page that needs no other file. maud escapes all text, and the script reads
//! only the DOM.

mod bugs;
mod figures;
mod matrix;
mod plot;
mod source;

use std::path::Path;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::diagnostic;
use super::digest::{Digest, News};
use super::text::counted;
use crate::corpus::{Bug, Status};
use crate::terminal::plain_lines;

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
                    a href="#bugs" { "Bugs" }
                    a href="#changed" { "What changed" }
                    a href="#tested" { "What was tested" }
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
        @for error in &digest.errors { p.error { (error) } }
        section #bugs {
            h2 { "Bugs" }
            (bugs::render(digest, corpus))
        }
        section #changed {
            h2 { "What changed" }
            (changes(digest))
        }
        section #tested {
            h2 { "What was tested" }
            (matrix::legend())
            @for coverage in &digest.devices { (matrix::render(coverage)) }
        }
        section #plots {
            h2 { "Error against input" }
            (figures::all(digest))
        }
    }
}

fn changes(digest: &Digest) -> Markup {
    let header = ["change", "id", "verdict", "where", "what", "device"];
    html! {
        @if digest.news.is_empty() {
            p { "Nothing: every bug is accepted or fixed, as before." }
        } @else {
            div.wide { table {
                tr { @for title in header { th { (title) } } }
                @for news in digest.news.iter().take(LISTED) {
                    (change(news, &digest.bugs[news.bug]))
                }
            } }
        }
        @if digest.news.len() > LISTED {
            p {
                "And " (counted(digest.news.len() - LISTED, "more change"))
                ", among the " a href="#bugs" { "bugs" } "."
            }
        }
        @for note in &digest.notes { p.quiet { "Note: " (note) } }
    }
}

fn change(news: &News, bug: &Bug) -> Markup {
    let colour = if news.state.is_none_or(|state| state.fails()) {
        Status::New
    } else if bug.status == Status::Fixed {
        Status::Fixed
    } else {
        Status::Known
    };
    html! {
        tr {
            td { span.tag.(colour) { (news.label()) } }
            td { a href=(bugs::link(bug)) { code { (bug.id) } } }
            td { (bug.verdict) }
            td { (diagnostic::place(bug)) }
            td { (diagnostic::title(bug)) }
            td { (news.detail) }
        }
    }
}
