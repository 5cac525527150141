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

use crate::sys;

/// A writer that is silent for this long has paused. One that is merely busy seldom is.
const PAUSE: Duration = Duration::from_millis(5);

/// Reads as the file does, but fails with `WouldBlock` at a pause while `impatient` is set.
/// The flag lets a reader ask through the layers above, which may hold bytes of their own.
pub(crate) struct LivePipe {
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

/// Whether text ends with a whole line, and has a row of `dim` numbers that settles its layout.
pub(crate) fn shows_layout(text: &[u8], dim: usize) -> bool {
    let is_numeric = |field: &[u8]| field.iter().all(|byte| b"0123456789+-.,eE".contains(byte));
    let is_row = |(number, line): (usize, &[u8])| {
        let line = line.trim_ascii();
        let separator = *b"\t; ,".iter().find(|byte| line.contains(byte)).unwrap_or(&b',');
        let numbers =
            line.rsplit(|&byte| byte == separator).take_while(|field| is_numeric(field)).count();
        // A first line of integers may be a header. In a table, one number more may be a label.
        (number > 0 || line.contains(&b'.'))
            && (numbers == dim || (numbers > dim && separator == b' '))
    };
    text.ends_with(b"\n") && text.split(|&byte| byte == b'\n').enumerate().any(is_row)
}
