//! Decides which format a file has, and hands it to that format's reader.

use std::{num::NonZeroUsize, path::PathBuf};

use super::{
    Format,
    chunk::Opened,
    detect,
    fields::{
        layout::{Sample, best_separator, find_header},
        parse_number::is_number,
    },
    io::source::Source,
    npy, safetensors, table, text, word2vec,
};
use crate::{Error, Progress, Remedy, Result, display::counted};

/// How to read a file. The defaults suit every ordinary one.
#[derive(Debug, Clone, Default)]
pub struct ReadOptions {
    /// The format, where the content must not decide.
    pub format: Option<Format>,
    /// Read only the first rows.
    pub max_vocab: Option<NonZeroUsize>,
    /// Accept a wrong row count and drop bad rows, with a note for each kind.
    pub repair: bool,
    /// The words of a bare matrix, one a line.
    pub vocab: Option<PathBuf>,
    /// The tensor to read from a safetensors file.
    pub tensor: Option<String>,
    /// Whether a table's first row is a header.
    pub header: Option<bool>,
    /// Whether a table's first column holds labels.
    pub labels: Option<bool>,
    /// Keep the apostrophe before a CSV or TSV label that would be a formula without it.
    pub raw_labels: bool,
    /// Accept a file whose header says 0 rows and that has none, as shards may.
    pub may_be_empty: bool,
    /// Hand on the lines of a pipe whenever it pauses, once they have shown this dimension.
    pub live_dim: Option<usize>,
}

pub(super) fn open(
    mut source: Source,
    options: &ReadOptions,
    progress: &dyn Progress,
) -> Result<Opened> {
    let head = source.peek(detect::HEAD)?;
    let (format, impostor) =
        (options.format.or(detect::binary_format(head)), detect::impostor(head));
    if options.tensor.is_some() && format != Some(Format::Safetensors) {
        return Err(Error::inapplicable(
            "tensor",
            format!("is for safetensors files, and {} is not one", source.name),
        ));
    }
    match (format, impostor) {
        (Some(Format::Npy), _) => npy::open(source),
        (Some(Format::Safetensors), _) => safetensors::open(source, options.tensor.as_deref()),
        (_, Some(impostor)) => Err(source.error(impostor)),
        _ => open_lines(source.into_text()?, options, progress),
    }
}

/// The formats that start with a line of text.
fn open_lines(
    mut source: Source,
    options: &ReadOptions,
    progress: &dyn Progress,
) -> Result<Opened> {
    let sample = Sample::of(&mut source)?;
    let lines = sample.lines();
    let Some(&first) = lines.first() else {
        let cause = if source.is_cut() {
            "the compressed stream breaks off at its start"
        } else {
            "the file is empty"
        };
        return Err(source.error(cause));
    };
    if lines.len() == 1 && first.text.iter().filter(|&&byte| byte == b'\r').count() > 1 {
        return Err(source
            .error("the lines end in a carriage return alone\n  convert them: tr '\\r' '\\n'"));
    }
    let wants_header = matches!(options.format, Some(Format::Vec | Format::Word2vec));
    let may_have_header =
        wants_header || (options.format.is_none() && options.header != Some(false));
    if let Some((header, shape)) = find_header(&lines).filter(|_| may_have_header) {
        let titles = lines.iter().filter(|line| line.start < header.start).count();
        if titles > 0 {
            progress.note(&format!(
                "{}: skipped {} above the header",
                source.name,
                counted(titles, "line")
            ));
        }
        return match options
            .format
            .map_or_else(|| sample.is_binary_after(header), |format| !format.is_text())
        {
            true => word2vec::open(source, header, shape),
            false => text::open_vec(source, &sample, header, shape),
        };
    }
    let separator = match options.format {
        _ if wants_header => {
            return Err(sample
                .error(first, "this is not a header of two counts")
                .with(Remedy::Glove));
        }
        Some(Format::Glove) => b' ',
        Some(Format::Tsv) => b'\t',
        Some(_) => best_separator(&lines, b"\t;,").unwrap_or(b','),
        None => {
            let is_one_column = lines.last().is_some_and(|line| is_number(line.text.trim_ascii()));
            best_separator(&lines, b"\t; ,").unwrap_or(if is_one_column { b',' } else { b' ' })
        }
    };
    match separator {
        b' ' => text::open_glove(source, &sample, (options.header, options.labels), progress),
        _ => table::open(source, &sample, separator, (options.header, options.labels), progress),
    }
}
