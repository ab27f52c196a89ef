//! How a command ends: what it prints, and its exit status.

use anyhow::Result;
use serde_json::Value;

use crate::terminal::{StyledText, write_stdout, write_styled_stdout};

#[derive(Clone, Copy)]
pub enum Exit {
    Clean = 0,
    NewFinding = 1,
    /// What `git bisect run` takes as "skip this commit".
    CannotCheck = 125,
}

impl Exit {
    pub fn failing_if(has_new_finding: bool) -> Self {
        if has_new_finding {
            Exit::NewFinding
        } else {
            Exit::Clean
        }
    }
}

/// Writes to standard output. A reader that has gone, such as `head`, changes no exit status.
pub fn print(text: &str) -> Result<Exit> {
    write_stdout(text)?;
    Ok(Exit::Clean)
}

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// Print one JSON object in place of text
    #[arg(long, global = true)]
    json: bool,
}

impl Output {
    pub fn print<Text: Into<StyledText>>(
        &self,
        json: impl FnOnce() -> Value,
        text: impl FnOnce() -> Text,
    ) -> Result<Exit> {
        if self.json {
            print(&format!("{}\n", json()))
        } else {
            write_styled_stdout(&text().into())?;
            Ok(Exit::Clean)
        }
    }
}
