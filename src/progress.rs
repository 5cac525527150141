//! How long jobs talk to whoever waits for them. The library itself never prints.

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
}

/// Ignores all progress and notes.
#[derive(Debug, Clone, Copy)]
pub struct Silent;

impl Progress for Silent {}
