//! What a terminal shows while a command works, and what Ctrl-C does then.

use std::cell::RefCell;
use std::sync::atomic::Ordering;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::report::{replay, summary};
use crate::run::interrupt::INTERRUPTED;
use crate::run::progress::Progress;
use crate::run::replay::Replay;
use crate::run::search::{Recorder, Summary};
use crate::terminal::write_stderr;

/// From here on, Ctrl-C lets the work in hand finish; a second one ends it at once.
pub fn catch_interrupts() {
    // If no handler can be set, a signal ends the process, and findings are stored as they come.
    let _ = ctrlc::set_handler(|| {
        if INTERRUPTED.swap(true, Ordering::Relaxed) {
            std::process::exit(130);
        }
    });
}

/// A line on standard error, drawn only on a terminal and cleared when it is dropped.
fn bar(template: &str, length: u64) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the templates here are valid");
    let bar = ProgressBar::new(length)
        .with_style(style)
        .with_finish(ProgressFinish::AndClear);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(200));
    }
    bar
}

pub fn spinner(message: &'static str) -> ProgressBar {
    bar("{spinner} {elapsed} {wide_msg}", 0).with_message(message)
}

#[derive(Default)]
pub struct Terminal {
    bar: RefCell<Option<ProgressBar>>,
    /// Whether each stage leaves a line behind.
    has_headlines: bool,
}

impl Terminal {
    pub fn with_headlines() -> Self {
        Self {
            has_headlines: true,
            ..Self::default()
        }
    }
}

impl Progress for Terminal {
    fn searching(&self, recorder: &Recorder) {
        let mut bar = self.bar.borrow_mut();
        let bar = bar.get_or_insert_with(|| spinner(""));
        if !bar.is_hidden() {
            bar.set_message(summary::status(recorder));
        }
    }

    fn searched(&self, summary: &Summary) {
        self.bar.take();
        if self.has_headlines {
            write_stderr(&summary::headline(summary));
        }
    }

    fn replayed(&self, replay: &Replay) {
        if self.has_headlines {
            write_stderr(&replay::headline(replay));
        }
    }

    fn sweep_started(&self, cases: u64) {
        let template = "{elapsed} {wide_bar} {percent}%, {eta} left";
        self.bar.replace(Some(bar(template, cases)));
    }

    fn swept(&self, cases: u64) {
        if let Some(bar) = &*self.bar.borrow() {
            bar.inc(cases);
        }
    }

    fn sweep_resumed(&self, cases: u64) {
        if let Some(bar) = &*self.bar.borrow() {
            bar.inc(cases);
            bar.reset_eta();
        }
    }
}
