//! Ends cleanly on a signal.

use std::io::{self, IsTerminal};

use signal_hook::{
    consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ},
    iterator::Signals,
    low_level::{emulate_default_handler, signal_name},
};

use super::console::complain;

/// On a signal, removes unfinished output and then dies of it, as a shell loop expects.
pub fn clean_up_when_interrupted() -> io::Result<()> {
    // Under nohup, standard error is no terminal and a hang-up must stay ignored.
    let hang_up = io::stderr().is_terminal().then_some(SIGHUP);
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGXFSZ].into_iter().chain(hang_up))?;
    std::thread::Builder::new().spawn(move || {
        // Once caught, a file size limit shows as an ordinary write error.
        for signal in signals.forever().filter(|&signal| signal != SIGXFSZ) {
            specnorm::format::abandon_unfinished_files(|| {
                let name = signal_name(signal).unwrap_or("a signal");
                complain(&format!("interrupted by {name}; no unfinished file is left"));
                let _ = emulate_default_handler(signal);
            });
        }
    })?;
    Ok(())
}
