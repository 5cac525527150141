//! A linear probe: a classifier is trained on one language, and scored unchanged on another.

use std::collections::BTreeSet;

use ndarray::{Array1, Array2};
use serde::Serialize;
use twox_hash::XxHash3_64;
use unicode_properties::{GeneralCategoryGroup, UnicodeGeneralCategory};

use super::{logistic::Logistic, mean_and_error};
use crate::{
    Embeddings, Error, Examples, Progress, Result,
    display::{counted, quote, thousands},
    error::require,
    linalg::rows::{flat_mut, unit},
};

/// More classes are a sign that the texts stand where the labels belong.
const MAX_CLASSES: usize = 200;

/// The probe's scores on the test examples, each from 0 to 1.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Classification {
    /// The share that gets its own label.
    pub accuracy: f64,
    /// The mean F1 of the classes that occur in the test or in the answers.
    pub macro_f1: f64,
    /// The accuracy of always answering with the commonest training label.
    pub majority: f64,
    /// The number of test examples.
    pub evaluated: usize,
    /// The standard error of `accuracy`.
    pub accuracy_standard_error: Option<f64>,
    /// The L2 weight that cross-validation chose; scikit-learn's C is its inverse.
    pub l2_weight: f64,
}

impl Classification {
    /// Trains on examples in the source's words, and scores examples in the target's.
    pub fn new(
        (source, train): (&Embeddings, &Examples),
        (target, test): (&Embeddings, &Examples),
        progress: &dyn Progress,
    ) -> Result<Self> {
        require!(
            source.dim() == target.dim(),
            Error::mismatch(
                "dimension",
                ("the source", source.dim()),
                ("the target", target.dim())
            )
            .about("the spaces are not aligned")
        );
        let texts =
            |examples: &Examples| examples.lines.first().map_or(0, |(_, texts)| texts.len());
        require!(
            texts(train) == texts(test),
            Error::mismatch("text column", (&train.name, texts(train)), (&test.name, texts(test)))
        );
        let labels =
            Vec::from_iter(train.lines.iter().map(|(label, _)| label).collect::<BTreeSet<_>>());
        require!(
            (2..=MAX_CLASSES).contains(&labels.len()),
            Error::content(
                &train.name,
                format!(
                    "it has {}, and the probe takes 2 to {MAX_CLASSES}\n  the label must come first",
                    counted(labels.len(), "label")
                )
            )
        );
        let classes_of = |examples: &Examples| -> Result<Vec<usize>> {
            let unknown = |label: &String| {
                Error::content(
                    &examples.name,
                    format!("the label {} is not in {}", quote(label.as_bytes()), train.name),
                )
            };
            examples
                .lines
                .iter()
                .map(|(label, _)| labels.binary_search(&label).map_err(|_| unknown(label)))
                .collect()
        };
        let (classes, truth) = (classes_of(train)?, classes_of(test)?);
        let (train_features, test_features) =
            (features(source, train, progress)?, features(target, test, progress)?);
        // Examples that share a premise must not be split between folds.
        let groups: Vec<_> =
            train.lines.iter().map(|(_, texts)| XxHash3_64::oneshot(texts[0].as_bytes())).collect();
        let (model, l2_weight) = Logistic::fit(&train_features, &classes, &groups, progress)?;
        let answers = model.predict(&test_features);

        let count =
            |list: &[usize], class: usize| list.iter().filter(|&&other| other == class).count();
        let hits: Vec<_> =
            answers.iter().zip(&truth).map(|(answer, truth)| f64::from(answer == truth)).collect();
        let f1 = |class: usize| {
            let right = answers.iter().zip(&truth).filter(|&pair| pair == (&class, &class)).count();
            let mentions = count(&answers, class) + count(&truth, class);
            (mentions > 0).then(|| 2.0 * right as f64 / mentions as f64)
        };
        let commonest =
            (0..labels.len()).rev().max_by_key(|&class| count(&classes, class)).unwrap_or(0);
        let (accuracy, accuracy_standard_error) = mean_and_error(&hits);
        Ok(Self {
            accuracy,
            macro_f1: mean_and_error(&Vec::from_iter((0..labels.len()).filter_map(f1))).0,
            majority: count(&truth, commonest) as f64 / truth.len() as f64,
            evaluated: truth.len(),
            accuracy_standard_error,
            l2_weight,
        })
    }
}

/// Marks, such as the virama of Indic scripts, belong to their word.
fn ends_word(c: char) -> bool {
    !c.is_alphanumeric() && c.general_category_group() != GeneralCategoryGroup::Mark
}

/// For one text, its vector. For two, u, v, |u − v| and u ⊙ v, side by side.
fn features(
    space: &Embeddings,
    examples: &Examples,
    progress: &dyn Progress,
) -> Result<Array2<f32>> {
    let vocab = space.require_words()?;
    let (mut words, mut known) = (0, 0);
    let mut vector_of = |text: &String| {
        let mut sum = Array1::<f64>::zeros(space.dim());
        for word in text.to_lowercase().split(ends_word).filter(|word| !word.is_empty()) {
            words += 1;
            if let Some(row) = vocab.find(word.as_bytes()) {
                known += 1;
                sum.zip_mut_with(&space.vectors.row(row), |sum, &value| *sum += f64::from(value));
            }
        }
        unit(flat_mut(&mut sum), space.dim());
        sum.mapv(|value| value as f32)
    };
    let mut values = Vec::new();
    for (_, texts) in &examples.lines {
        let vectors: Vec<_> = texts.iter().map(&mut vector_of).collect();
        values.extend(vectors.iter().flatten());
        if let [u, v] = &vectors[..] {
            values.extend((u - v).abs());
            values.extend(u * v);
        }
    }
    require!(known > 0, Error::content(&examples.name, "none of its words has a vector"));
    if 2 * known < words {
        let (name, known, words) = (&examples.name, thousands(known), counted(words, "word"));
        progress.note(&format!(
            "{name}: only {known} of its {words} have a vector; is it in the language of its space?"
        ));
    }
    let rows = examples.lines.len();
    Array2::from_shape_vec((rows, values.len() / rows), values)
        .map_err(|_| Error::content(&examples.name, "its lines differ in their number of texts"))
}
