//! Words the library's errors and remedies for a person at a shell.

use crate::{Error, Remedy};

/// The whole message, with the flag that helps.
pub fn explain(error: &anyhow::Error) -> String {
    let text = format!("{error:#}");
    let advice = match error.downcast_ref().map(Error::root) {
        Some(Error::Inapplicable { option, .. }) => {
            return text.replacen(option, &format!("--{}", option.replace('_', "-")), 1);
        }
        Some(Error::Content { remedy: Some(remedy), .. }) => &flag_for(remedy),
        Some(Error::MemoryLimit { .. }) => "raise --max-memory, or lower --threads",
        Some(Error::OutOfMemory { .. } | Error::TooManyRows { .. }) => {
            "read fewer rows with --max-vocab"
        }
        Some(Error::AddressSpace { .. }) => "raise the limit, or lower --threads",
        Some(Error::SampleTooLarge { .. }) => {
            "lower --sample, raise --max-memory, or fit on all rows from disk"
        }
        Some(Error::Spill { .. }) => {
            "choose another folder with --spill-dir, or raise --max-memory"
        }
        Some(Error::NoSpread { .. }) => {
            "to normalize a few vectors, `specnorm fit` on a whole vocabulary and `specnorm apply` to them"
        }
        Some(Error::TooFewWords { .. }) => &flag_for(&Remedy::SelfLearning),
        _ => return text,
    };
    let joint = if text.lines().count() == 2 { "; " } else { "\n  " };
    format!("{text}{joint}{advice}")
}

pub fn flag_for(remedy: &Remedy) -> String {
    match remedy {
        Remedy::DropRows => "--repair drops such rows".into(),
        Remedy::KeepRows(rows) => format!("--repair keeps the {rows}"),
        Remedy::Header(true) => "pass --header if this line names the columns".into(),
        Remedy::Header(false) => "if it is data, pass --no-header".into(),
        Remedy::Labels => "say what the first column is with --labels or --no-labels".into(),
        Remedy::Bits => "say which with --bits or --no-bits".into(),
        Remedy::Swap => "--swap, or `swap` on a line of --pairs, reads them the other way".into(),
        Remedy::Column => "choose one with --column NAME".into(),
        Remedy::Glove => "for text with no header, pass --from glove".into(),
        Remedy::Vocab(file) => format!("name the word list with --vocab {file}"),
        Remedy::Tensor => "choose one with --tensor NAME".into(),
        Remedy::RawLabels => "--raw-labels turns this off".into(),
        Remedy::SelfLearning => "-m self-learning suits a dictionary this small".into(),
        Remedy::MakeTransform => {
            "make one with `specnorm fit` or `normalize --save-transform`".into()
        }
        Remedy::MakeReference => "make one for each file with `specnorm stats FILE --json`".into(),
    }
}
