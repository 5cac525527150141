//! Ends cleanly on a signal.

use std::io;

use signal_hook::{
    consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ},
    iterator::Signals,
    low_level::{emulate_default_handler, signal_name},
};

use super::console::complain;
use crate::sys::is_ignored;

/// On a signal, removes unfinished output and then dies of it, as a shell loop expects.
pub fn clean_up_when_interrupted() -> io::Result<()> {
    let heeded =
        [SIGHUP, SIGINT, SIGTERM, SIGXFSZ].into_iter().filter(|&signal| !is_ignored(signal));
    let mut signals = Signals::new(heeded)?;
    std::thread::Builder::new().spawn(move || {
        // Once caught, a file size limit shows as an ordinary write error.
        for signal in signals.forever().filter(|&signal| signal != SIGXFSZ) {
            crate::format::abandon_unfinished_files(|| {
                let name = signal_name(signal).unwrap_or("a signal");
                complain(&format!("interrupted by {name}; no unfinished file is left"));
                let _ = emulate_default_handler(signal);
            });
        }
    })?;
    Ok(())
}
