//! The library's error type.

use std::{fmt::Display, io};

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, worded for the person who ran the job.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The system refused to read or write.
    #[error("{file}: {cause}")]
    Io {
        /// The file, as the user knows it.
        file: String,
        /// The system's reason.
        cause: io::Error,
    },
    /// A file's content is damaged or ambiguous.
    #[error("{place}: {cause}")]
    Content {
        /// The file and, where known, the line or row.
        place: String,
        /// What is wrong, with the way out on a second line.
        cause: String,
    },
    /// The options, or the data under these options, have no meaningful result.
    #[error("{0}")]
    Invalid(String),
    /// BLAS or LAPACK returned a result that failed its check.
    #[error(
        "{0}\n  this OpenBLAS may not suit this processor; upgrade it, or set OPENBLAS_CORETYPE"
    )]
    Numerical(String),
}

impl Error {
    pub(crate) fn content(place: impl Display, cause: impl Display) -> Self {
        Self::Content { place: place.to_string(), cause: cause.to_string() }
    }

    /// An adapter for `map_err` that names the file.
    pub(crate) fn io(file: impl Display) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { file: file.to_string(), cause }
    }
}

/// Returns [`Error::Invalid`] with a formatted message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::Invalid(format!($($message)+)));
        }
    };
}
pub(crate) use require;
