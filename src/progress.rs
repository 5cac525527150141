//! How long jobs talk to whoever waits for them. The library itself never prints.

use crate::{Error, Remedy, Result};

/// Receives progress and remarks. Every method does nothing by default.
pub trait Progress: Sync {
    /// A new task starts, of `total` units if that is known.
    fn begin(&self, _task: &str, _total: Option<usize>) {}
    /// More units of the current task are done.
    fn advance(&self, _units: usize) {}
    /// The current task's state, such as its objective.
    fn status(&self, _text: &str) {}
    /// Something that the user should know, such as a skipped line.
    fn note(&self, _text: &str) {}
    /// A note about something that other options may change.
    fn advise(&self, text: &str, _remedy: Remedy) {
        self.note(text);
    }
    /// Once this is true, the job ends with [`Error::Cancelled`] at its next batch or step.
    fn is_cancelled(&self) -> bool {
        false
    }
}

impl dyn Progress + '_ {
    /// Advances, unless the job is cancelled.
    pub(crate) fn proceed(&self, units: usize) -> Result<()> {
        self.advance(units);
        if self.is_cancelled() { Err(Error::Cancelled) } else { Ok(()) }
    }
}

/// For the inner parts of a job: shows nothing, but stops when the job does.
pub(crate) struct Muted<'a>(pub &'a dyn Progress);

impl Progress for Muted<'_> {
    fn is_cancelled(&self) -> bool {
        self.0.is_cancelled()
    }
}

/// Ignores all progress and notes.
#[derive(Debug, Clone, Copy)]
pub struct Silent;

impl Progress for Silent {}
