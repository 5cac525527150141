//! Runs the library without the GIL, and passes on its errors, its notes and Ctrl-C.

use std::{
    ffi::CString,
    io,
    sync::{
        atomic::{AtomicBool, Ordering},
        mpsc::{self, RecvTimeoutError, Sender},
    },
    time::Duration,
};

use pyo3::{
    exceptions::{PyMemoryError, PyOSError, PyUserWarning, PyValueError},
    prelude::*,
};
use specnorm::{Error, Progress, Remedy};

const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

pub fn exception(error: Error) -> PyErr {
    let mut message = error.to_string();
    if let Error::Content { remedy: Some(remedy), .. } = error.root()
        && let Some(keyword) = keyword_for(remedy)
    {
        message += &format!("\n  see the option `{keyword}` of specnorm.load");
    }
    match error.root() {
        Error::Io { cause, .. } | Error::Spill { cause, .. } => {
            io::Error::new(cause.kind(), message).into()
        }
        Error::OutOfMemory { .. } => PyMemoryError::new_err(message),
        _ => PyValueError::new_err(message),
    }
}

fn keyword_for(remedy: &Remedy) -> Option<&'static str> {
    Some(match remedy {
        Remedy::DropRows | Remedy::KeepRows(_) => "repair",
        Remedy::Header(_) => "header",
        Remedy::Labels => "labels",
        Remedy::Bits => "bits",
        Remedy::Column => "column",
        Remedy::Glove => "format",
        Remedy::Vocab(_) => "vocab",
        Remedy::Tensor => "tensor",
        _ => return None,
    })
}

struct Listener {
    is_interrupted: AtomicBool,
    notes: Sender<String>,
}

impl Progress for Listener {
    fn note(&self, text: &str) {
        let _ = self.notes.send(text.into());
    }

    fn is_cancelled(&self) -> bool {
        self.is_interrupted.load(Ordering::Relaxed)
    }
}

/// Runs `work` on all cores, while this thread watches for signals. Notes become warnings.
pub fn run<T: Send>(
    py: Python,
    work: impl FnOnce(&dyn Progress) -> specnorm::Result<T> + Send,
) -> PyResult<T> {
    // A pool that outlived the call would have no threads in a forked child.
    let pool = rayon::ThreadPoolBuilder::new()
        .build()
        .map_err(|error| PyOSError::new_err(error.to_string()))?;
    let (notes, received) = mpsc::channel();
    let listener = &Listener { is_interrupted: AtomicBool::new(false), notes };
    let outcome = py.detach(|| {
        pool.in_place_scope(|scope| {
            let (sender, done) = mpsc::channel();
            scope.spawn(move |_| drop(sender.send(work(listener))));
            loop {
                match done.recv_timeout(SIGNAL_INTERVAL) {
                    Ok(outcome) => return outcome.map_err(exception),
                    // The scope goes on to raise the panic that ended the work.
                    Err(RecvTimeoutError::Disconnected) => return Err(exception(Error::Cancelled)),
                    Err(RecvTimeoutError::Timeout) => {}
                }
                if let Err(signal) = Python::attach(|py| py.check_signals()) {
                    listener.is_interrupted.store(true, Ordering::Relaxed);
                    return Err(signal);
                }
            }
        })
    })?;
    for note in received.try_iter() {
        PyErr::warn(py, &py.get_type::<PyUserWarning>(), &CString::new(note)?, 1)?;
    }
    Ok(outcome)
}
