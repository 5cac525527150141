//! Relevance judgements: TREC's `query 0 document grade`, or BEIR's `query document grade`.

use std::path::Path;

use super::dictionary::{is_header_above_scores, misshapen, read_records, score_in};
use crate::{Error, Judgements, Result, display::quote};

/// Reads judgements, with or without a header. A document may have only one grade for a query.
pub fn read_judgements(path: impl AsRef<Path>) -> Result<Judgements> {
    let (name, _, records) = read_records(path.as_ref(), 3)?;
    let mut records = records.peekable();
    records.next_if(|(_, cells)| is_header_above_scores(cells));
    let mut judgements = Judgements { name, ..Judgements::default() };
    let mut width = None;
    for (line, cells) in records {
        let is_usual = cells.len() == *width.get_or_insert(cells.len());
        let parts = match &cells[..] {
            [query, document, grade] | [query, _, document, grade] if is_usual => {
                score_in(grade).map(|grade| (query, document, grade))
            }
            _ => None,
        };
        let Some((query, document, grade)) = parts else {
            return Err(misshapen(
                &judgements.name,
                line,
                &cells,
                "a query, a document and a grade",
            ));
        };
        let grades = judgements.grades.entry(query.clone()).or_default();
        if grades.insert(document.clone(), grade).is_some_and(|earlier| earlier != grade) {
            let cause =
                format!("{} already has another grade for {}", quote(document), quote(query));
            return Err(Error::content(format!("{}:{line}", judgements.name), cause));
        }
    }
    Ok(judgements)
}
