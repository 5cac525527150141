//! The language pairs of a sweep.

use std::path::{Component, Path, PathBuf};

use anyhow::{Result, bail, ensure};

use crate::{display, format::read_text};

pub struct Line {
    pub source: PathBuf,
    pub target: PathBuf,
    pub train: PathBuf,
    pub test: PathBuf,
    /// Whether its dictionaries are read backwards.
    pub swap: bool,
}

/// Reads a source, a target, a training file and a test file a line, and perhaps the word `swap`.
pub fn read(list: &Path) -> Result<Vec<Line>> {
    let (name, bytes) = read_text(list, 1, "a list of language pairs")?;
    let locate = |cell: &str| {
        let beside = list.with_file_name(cell);
        let path = if beside.exists() { beside } else { cell.into() };
        path.components().filter(|part| *part != Component::CurDir).collect::<PathBuf>()
    };
    let mut lines = Vec::new();
    for (text, number) in String::from_utf8_lossy(&bytes).lines().map(str::trim).zip(1..) {
        let separator =
            ['\t', ',', ';'].into_iter().find(|&separator| text.contains(separator)).unwrap_or(' ');
        let cells: Vec<_> = text
            .split(separator)
            .map(|cell| cell.trim().trim_matches('"'))
            .filter(|cell| !cell.is_empty())
            .collect();
        match cells[..] {
            [] => {}
            [first, ..]
                if first.starts_with('#')
                    || ["source", "src"].contains(&&*first.to_lowercase()) => {}
            [source, target, train, test] | [source, target, train, test, "swap"] => {
                let [source, target, train, test] = [source, target, train, test].map(locate);
                lines.push(Line { source, target, train, test, swap: cells.len() == 5 });
            }
            _ => bail!(
                "{name}:{number}: expected a source, a target, a training file and a test file\n  separate them with tabs"
            ),
        }
    }
    ensure!(!lines.is_empty(), "{name}: it lists no language pairs");
    Ok(lines)
}

/// Short names such as `en-de`, or whole paths where those would not tell the spaces apart.
pub fn names(lines: &[Line]) -> Vec<String> {
    let stem = |path: &Path| {
        let unpacked = if path.extension().is_some_and(|last| last == "gz" || last == "zst") {
            &path.with_extension("")
        } else {
            path
        };
        display::path(unpacked.file_stem().unwrap_or_default().as_ref())
    };
    let short = |path: &PathBuf| {
        let mut all = lines.iter().flat_map(|line| [&line.source, &line.target]);
        if all.any(|other| other != path && stem(other) == stem(path)) {
            display::path(path)
        } else {
            stem(path)
        }
    };
    let plain: Vec<_> = lines
        .iter()
        .map(|line| format!("{}-{}", short(&line.source), short(&line.target)))
        .collect();
    let distinct = |(index, name): (usize, &String)| match plain[..index]
        .iter()
        .filter(|earlier| *earlier == name)
        .count()
    {
        0 => name.clone(),
        repeats => format!("{name} ({})", repeats + 1),
    };
    plain.iter().enumerate().map(distinct).collect()
}
