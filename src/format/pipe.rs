//! A pipe whose writer may wait for an answer before it sends more lines.

use std::{
    fs::File,
    io::{self, Read},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use super::parse_number::is_number;
use crate::sys;

/// A writer that is silent for this long has paused. One that is merely busy seldom is.
const PAUSE: Duration = Duration::from_millis(5);

/// Reads as the file does, but fails with `WouldBlock` at a pause while `impatient` is set.
/// The flag lets a reader ask through the layers above, which may hold bytes of their own.
pub(super) struct LivePipe {
    pub file: File,
    pub impatient: Arc<AtomicBool>,
}

impl Read for LivePipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.impatient.load(Ordering::Relaxed) && !sys::is_ready(&self.file, PAUSE) {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        self.file.read(buffer)
    }
}

/// Whether text ends with a whole row. A first line of integers may still be a header.
pub(super) fn ends_with_row(text: &[u8]) -> bool {
    let Some(lines) = text.strip_suffix(b"\n").map(<[u8]>::trim_ascii) else { return false };
    let last_field = lines.rsplit(|byte| b" \t,;\n".contains(byte)).next().unwrap_or_default();
    is_number(last_field) && (lines.contains(&b'\n') || lines.contains(&b'.'))
}
