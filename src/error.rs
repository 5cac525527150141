//! The library's error type.

use std::{fmt::Display, io};

use crate::display::{counted, thousands};

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, worded for the person who ran the job.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error("{file}: {cause}")]
    Io { file: String, cause: io::Error },
    /// A file's content is damaged or ambiguous. `place` is the file and any line or row.
    #[error("{place}: {cause}")]
    Content { place: String, cause: String, remedy: Option<Remedy> },
    #[error("{subject}: {error}")]
    About { subject: String, error: Box<Self> },
    #[error("writing {output} would replace {other}\n  choose another name or folder")]
    WouldReplace { output: String, other: String },
    #[error("the job was cancelled")]
    Cancelled,

    /// `option` is the name of a field or a parameter.
    #[error("{option} {reason}")]
    Inapplicable { option: &'static str, reason: String },
    #[error("unknown {kind} {name}\n  the {kind}s are {}", known.join(", "))]
    UnknownName { kind: &'static str, name: String, known: Vec<&'static str> },
    #[error("cannot read {text}: {expected}")]
    Syntax { text: String, expected: String },
    #[error("{quantity} must be {allowed}, not {found}")]
    OutOfRange { quantity: &'static str, allowed: String, found: String },
    #[error("{subject} needs {missing}")]
    Needs { subject: &'static str, missing: &'static str },
    #[error("{first} has {}, but {second} has {}", counted(counts[0], unit), thousands(counts[1]))]
    Mismatch { first: String, second: String, unit: &'static str, counts: [usize; 2] },

    #[error("the memory limit is too small: {dim} dimensions on {} need {}M", counted(*threads, "thread"), needed.div_ceil(1_000_000))]
    MemoryLimit { dim: usize, threads: usize, needed: usize },
    #[error("this needs about {} MB of memory, and {} MB are available", needed / 1_000_000, available / 1_000_000)]
    OutOfMemory { needed: u64, available: u64 },
    #[error("LAPACK needs {} MB more of address space than `ulimit -v` allows", needed / 1_000_000)]
    AddressSpace { needed: usize },
    #[error("a sample of {size} rows does not fit in memory, which has room for {room}")]
    SampleTooLarge { size: usize, room: usize },
    #[error("the spill file in {folder}: {cause}")]
    Spill { folder: String, cause: io::Error },
    #[error("{job} takes at most {} rows a side, since its cost grows with their square", thousands(*limit))]
    TooManyRows { job: &'static str, limit: usize },

    #[error("there are no {0}")]
    Empty(&'static str),
    #[error("the vectors have {found} dimensions, but the transform takes {expected}")]
    WrongWidth { found: usize, expected: usize },
    #[error("the vectors hold a value that is not finite as a 32-bit float")]
    NotFinite,
    #[error(
        "a result is beyond the range of 32-bit floats\n  start the pipeline with L, or scale the input down"
    )]
    Overflow,
    #[error("centring would leave only rounding noise: {} at this stage", if *rows == 1 { "there is only one row" } else { "the rows are all alike" })]
    NoSpread { rows: usize },
    #[error("PR(k={k}) would remove every direction that the rows have")]
    NothingLeft { k: usize },
    #[error("the dictionary has {words} distinct {side} words for {dim} dimensions")]
    TooFewWords { side: &'static str, words: usize, dim: usize },
    /// BLAS or LAPACK returned a result that failed its check.
    #[error(
        "{0}\n  this OpenBLAS may not suit this processor; upgrade it, or set OPENBLAS_CORETYPE"
    )]
    Numerical(String),
}

/// A change of options that may help. The command line words each as a flag.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Remedy {
    /// Repairing drops rows like this one.
    DropRows,
    /// Repairing keeps these rows, given in words.
    KeepRows(String),
    /// Read the first line as a header, or as data.
    Header(bool),
    /// Say whether the first column holds labels.
    Labels,
    /// Say whether bytes are packed bits.
    Bits,
    /// Read a dictionary the other way round.
    Swap,
    /// Name the column of the vectors.
    Column,
    /// Read text that has no header.
    Glove,
    /// Name the word list, perhaps this one.
    Vocab(String),
    /// Name one of the listed tensors.
    Tensor,
    /// Write labels as they are.
    RawLabels,
    /// Align by self-learning.
    SelfLearning,
    /// Make a transform.
    MakeTransform,
    /// Make a reference.
    MakeReference,
}

impl Error {
    /// The error under any that only say what it is about.
    pub fn root(&self) -> &Self {
        match self {
            Self::About { error, .. } => error.root(),
            error => error,
        }
    }

    pub(crate) fn content(place: impl Display, cause: impl Display) -> Self {
        Self::Content { place: place.to_string(), cause: cause.to_string(), remedy: None }
    }

    /// Adds a remedy to an error about content.
    pub(crate) fn with(mut self, new: Remedy) -> Self {
        if let Self::Content { remedy, .. } = &mut self {
            *remedy = Some(new);
        }
        self
    }

    /// An adapter for `map_err` that names the file.
    pub(crate) fn io(file: impl Display) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { file: file.to_string(), cause }
    }

    /// Says which input an error is about, unless it names its own file.
    pub(crate) fn about(self, subject: impl Display) -> Self {
        match self {
            Self::Io { .. } | Self::Content { .. } | Self::Cancelled => self,
            error => Self::About { subject: subject.to_string(), error: Box::new(error) },
        }
    }

    pub(crate) fn mismatch(
        unit: &'static str,
        first: (&str, usize),
        second: (&str, usize),
    ) -> Self {
        Self::Mismatch {
            first: first.0.into(),
            second: second.0.into(),
            unit,
            counts: [first.1, second.1],
        }
    }

    pub(crate) fn out_of_range(
        quantity: &'static str,
        allowed: impl Display,
        found: impl Display,
    ) -> Self {
        Self::OutOfRange { quantity, allowed: allowed.to_string(), found: found.to_string() }
    }

    pub(crate) fn inapplicable(option: &'static str, reason: impl Display) -> Self {
        Self::Inapplicable { option, reason: reason.to_string() }
    }
}

/// Returns the error unless the condition holds.
macro_rules! require {
    ($condition:expr, $error:expr) => {
        let holds: bool = $condition;
        if !holds {
            return Err($error);
        }
    };
}
pub(crate) use require;

/// The item that has this name, in any letter case. `names` gives each one's usual name first.
pub(crate) fn find_named<T: Copy, Names: AsRef<[&'static str]>>(
    kind: &'static str,
    name: &str,
    items: &[T],
    names: impl Fn(T) -> Names,
) -> Result<T> {
    let has_name =
        |item: &T| names(*item).as_ref().iter().any(|known| known.eq_ignore_ascii_case(name));
    items.iter().copied().find(has_name).ok_or_else(|| {
        let known = items.iter().map(|&item| names(item).as_ref()[0]).collect();
        Error::UnknownName { kind, name: crate::display::quote(name.as_bytes()), known }
    })
}
