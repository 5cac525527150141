//! Results on standard output; progress, notes and the closing summary on standard error.

use std::{
    io::{self, Write},
    time::Instant,
};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::advice::flag_for;
use crate::{Error, Progress, Remedy};

pub struct Console {
    /// Draws only on a terminal.
    bar: ProgressBar,
    quiet: bool,
    started: Instant,
}

impl Console {
    pub fn new(quiet: bool) -> Self {
        let target =
            if quiet { ProgressDrawTarget::hidden() } else { ProgressDrawTarget::stderr() };
        Self { bar: ProgressBar::with_draw_target(None, target), quiet, started: Instant::now() }
    }

    /// Writes results. Colours are dropped off a terminal and under `NO_COLOR`.
    pub fn print(&self, text: &str) -> crate::Result<()> {
        self.bar.finish_and_clear();
        let written = anstream::stdout().write_all(text.as_bytes());
        written.map_err(|cause| Error::Io { file: "standard output".into(), cause })
    }

    /// Writes results that come with a verdict. A closed pipe must not hide a failure.
    pub fn print_verdict(&self, text: &str, passed: bool) -> crate::Result<()> {
        self.print(text).or_else(|error| if passed { Err(error) } else { Ok(()) })
    }

    /// Writes a line about the run, unless told to be quiet.
    pub fn tell(&self, text: &str) {
        if !self.quiet {
            self.bar.finish_and_clear();
            let _ = writeln!(io::stderr(), "{text}");
        }
    }

    /// The closing summary, with the time taken.
    pub fn close(&self, text: &str) {
        self.tell(&format!("{text} in {:.2} s", self.started.elapsed().as_secs_f64()));
    }
}

impl Progress for Console {
    fn begin(&self, task: &str, total: Option<usize>) {
        let template = match total {
            Some(_) => "{prefix:>12} {bar:30.cyan/blue} {percent:>3}%, {eta} left  {wide_msg}",
            None => "{prefix:>12} {spinner} {human_pos}  {wide_msg}",
        };
        self.bar.set_style(ProgressStyle::with_template(template).expect("a valid template"));
        self.bar.reset();
        self.bar.set_message("");
        self.bar.set_length(total.unwrap_or(0) as u64);
        self.bar.set_prefix(task.to_owned());
    }

    fn advance(&self, units: usize) {
        self.bar.inc(units as u64);
    }

    fn status(&self, text: &str) {
        self.bar.set_message(text.to_owned());
    }

    fn note(&self, text: &str) {
        self.bar.suspend(|| drop(writeln!(io::stderr(), "note: {text}")));
    }

    fn advise(&self, text: &str, remedy: Remedy) {
        self.note(&format!("{text}; {}", flag_for(&remedy)));
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

pub fn complain(text: &str) {
    let _ = writeln!(anstream::stderr(), "\x1b[1;31merror\x1b[0m: {text}");
}
