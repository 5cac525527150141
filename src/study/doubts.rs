//! Signs in the inputs that an alignment or its score will mislead. Each is worded as a note.

use std::collections::HashSet;

use crate::{
    Embeddings, Lexicon, Progress,
    display::{counted, thousands},
    space::vocab::lower_case,
};

/// The order is judged on this many evenly spaced words. A smaller space is searched whole anyway.
const ORDER_SAMPLES: usize = 200;
/// Locales differ on accents and punctuation, so a sorted list has a few words out of byte order.
const SORTED_SHARE: f64 = 0.9;
/// Numbered words such as `w9`, `w10` nearly ascend too, but they share their first letter.
const FEWEST_INITIALS: usize = 5;

pub(super) fn note(file: &str, doubt: Option<String>, progress: &dyn Progress) {
    if let Some(doubt) = doubt {
        progress.note(&format!("{file}: {doubt}"));
    }
}

/// Says so if under half of a dictionary's lines are in the vocabularies.
pub(super) fn coverage(lexicon: &Lexicon) -> Option<String> {
    let used = lexicon.pairs.len();
    (used < lexicon.skipped).then(|| {
        format!(
            "only {} of {} are in the vocabularies, a coverage under a half; is it for these files?",
            thousands(used),
            counted(used + lexicon.skipped, "pair")
        )
    })
}

/// Says so if test pairs are training pairs too.
pub(super) fn overlap(train: &Lexicon, test: &Lexicon) -> Option<String> {
    let seen: HashSet<_> = train.pairs.iter().collect();
    let shared = test.pairs.iter().filter(|pair| seen.contains(pair)).count();
    (shared > 0).then(|| {
        format!(
            "the training pairs overlap with {} of its {}, so the test score is too high",
            thousands(shared),
            counted(test.pairs.len(), "pair")
        )
    })
}

/// Says so if the rows are in alphabetical order.
pub(super) fn order(space: &Embeddings) -> Option<String> {
    let words = space.words().filter(|words| words.len() >= ORDER_SAMPLES)?;
    let sample = || (0..ORDER_SAMPLES).map(|index| words.word(index * words.len() / ORDER_SAMPLES));
    let initials: HashSet<_> = sample().map(<[u8]>::first).collect();
    let nearly_ascends = |words: Vec<Vec<u8>>| {
        let ascents = words.windows(2).filter(|pair| pair[0] <= pair[1]).count();
        initials.len() >= FEWEST_INITIALS && ascents as f64 >= SORTED_SHARE * words.len() as f64
    };
    let is_sorted = words.iter().is_sorted()
        || nearly_ascends(sample().map(<[u8]>::to_vec).collect())
        || nearly_ascends(sample().map(lower_case).collect());
    let is_numbered = sample().all(|word| word.iter().all(u8::is_ascii_digit));
    (is_sorted && !is_numbered).then(|| {
        "its rows are in alphabetical order, but the first rows are taken for the most frequent words"
            .into()
    })
}
