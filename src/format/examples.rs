//! Texts with their classes: `label, text` or `label, premise, hypothesis`, between tabs or as CSV.

use std::path::Path;

use super::{fields::cells::Splitter, read_text};
use crate::{Error, Examples, Result, display::counted, error::require};

const MAX_MEBIBYTES: u64 = 256;
const HEADERS: [&str; 8] =
    ["label", "gold_label", "class", "category", "text", "sentence", "sentence1", "premise"];

/// Reads examples, with or without a header.
pub fn read_examples(path: impl AsRef<Path>) -> Result<Examples> {
    let (name, bytes) = read_text(path.as_ref(), MAX_MEBIBYTES, "a file of examples")?;
    let text = String::from_utf8_lossy(&bytes);
    let mut records = text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty()).peekable();
    let has_tabs = records.peek().is_some_and(|(line, _)| line.contains('\t'));
    let mut splitter = Splitter::new(b',');
    let mut lines: Vec<(String, Vec<String>)> = Vec::new();
    for (line, number) in records {
        let mut texts = Vec::new();
        if has_tabs {
            // Sentences hold stray quotes, and a paired one changes no word.
            texts.extend(line.split('\t').map(String::from));
        } else {
            splitter.for_each(line.as_bytes(), |_, cell| {
                texts.push(String::from_utf8_lossy(cell).into_owned())
            });
        }
        let label = texts.remove(0).trim().trim_matches('"').to_owned();
        if !(1..=2).contains(&texts.len())
            || lines.first().is_some_and(|(_, first)| first.len() != texts.len())
        {
            let found = counted(texts.len() + 1, "field");
            let cause = format!(
                "this line has {found}\n  all need a label and a text, or all a label, a premise and a hypothesis"
            );
            return Err(Error::content(format!("{name}:{number}"), cause));
        }
        let is_name = |cell: &String| {
            HEADERS.contains(&cell.trim_matches(['"', ' ']).to_lowercase().as_str())
        };
        if !lines.is_empty() || !(is_name(&label) || is_name(&texts[0])) {
            lines.push((label, texts));
        }
    }
    require!(!lines.is_empty(), Error::content(name, "it holds no examples"));
    Ok(Examples { name, lines })
}
