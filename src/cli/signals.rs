//! Ends cleanly on a signal.

use std::{fs, io};

use signal_hook::{
    consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ},
    iterator::Signals,
    low_level::{emulate_default_handler, signal_name},
};

use super::console::complain;

/// On a signal, removes unfinished output and then dies of it, as a shell loop expects.
pub fn clean_up_when_interrupted() -> io::Result<()> {
    let hang_up = heeds(SIGHUP).then_some(SIGHUP);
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

/// Whether the signal is known not to be ignored. Under nohup, a hang-up must stay ignored.
fn heeds(signal: i32) -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok())
        .is_some_and(|mask| mask >> (signal - 1) & 1 == 0)
}
