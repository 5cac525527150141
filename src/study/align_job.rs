//! The align job: normalize the spaces, align each source with the target, score and judge it.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{BridgeChoice, Diagnosis, doubts, score_among};
use crate::{
    Batches, Dictionary, Embeddings, Error, Fitted, Lexicon, Pipeline, Progress, Recipe, Resources,
    Result, Transform,
    align::{Alignment, Effort, Method, Settings, scot},
    eval::{Bli, Metric, Translator},
};

/// Everything that decides an alignment.
#[derive(Debug, Clone, Serialize)]
pub struct AlignJob {
    /// The method.
    pub method: Method,
    /// The normalization of every space.
    pub recipe: Recipe,
    /// Leave the target as it is, and end in its own coordinates. It is for [`Method::Proc`].
    pub keep_target: bool,
    /// How test pairs are ranked.
    #[serde(skip)]
    pub metric: Metric,
    /// The method's settings.
    #[serde(skip)]
    pub settings: Settings,
}

/// Where a source's training pairs come from.
#[derive(Debug, Clone)]
pub enum Training {
    /// There are none.
    None,
    /// The words that both vocabularies spell alike.
    Identical,
    /// Both spaces embed the same items.
    Paired,
    /// A dictionary.
    Dictionary(Dictionary),
}

/// A source's pairs, as rows.
#[derive(Debug, Clone, Default)]
pub struct Pairs {
    /// To align on.
    pub train: Option<Lexicon>,
    /// To score on.
    pub test: Option<Lexicon>,
}

impl Pairs {
    /// Looks the words up, with a note for each doubt about them.
    pub fn new(
        training: &Training,
        test: Option<&Dictionary>,
        source: &Embeddings,
        target: &Embeddings,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let look_up = |dictionary: &Dictionary| {
            let lexicon =
                Lexicon::new(dictionary, source.require_words()?, target.require_words()?)?;
            doubts::note(&dictionary.name, doubts::coverage(&lexicon), progress);
            Ok(lexicon)
        };
        let train = match training {
            Training::None => None,
            Training::Identical => {
                Some(Lexicon::identical(source.require_words()?, target.require_words()?)?)
            }
            Training::Paired => Some(Lexicon::paired(source, target)?),
            Training::Dictionary(dictionary) => Some(look_up(dictionary)?),
        };
        let pairs = Self { train, test: test.map(look_up).transpose()? };
        if let (
            Training::Dictionary(_),
            Some(file),
            Self { train: Some(train), test: Some(test) },
        ) = (training, test, &pairs)
        {
            doubts::note(&file.name, doubts::overlap(train, test), progress);
        }
        Ok(pairs)
    }

    /// Scores any test pairs. By cosine, that is among only the first `targets` rows.
    fn score(
        &self,
        alignment: &Alignment,
        (source, target): (&Embeddings, &Embeddings),
        metric: Metric,
        targets: usize,
        progress: &dyn Progress,
    ) -> Result<Option<Bli>> {
        let Some(test) = &self.test else { return Ok(None) };
        if metric == Metric::Cosine {
            return score_among(
                alignment,
                source,
                target,
                test,
                0..targets.min(target.rows()),
                progress,
            )
            .map(Some);
        }
        let (source, target) = (alignment.source.apply(source)?, alignment.target.apply(target)?);
        let translator =
            Translator::with_pairs(source, target, metric, self.train.as_ref(), progress)?;
        Bli::new(&translator, test, progress).map(Some)
    }
}

/// A space after the job's normalization.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Side {
    /// What results call it.
    pub name: String,
    /// The normalization.
    pub fitted: Fitted,
    /// The normalized rows.
    pub rows: Embeddings,
}

impl Side {
    /// Its normalization and then `map`, as one transform, with the notes that its file keeps.
    pub fn followed_by(
        &self,
        map: &Transform,
        job: &AlignJob,
    ) -> Result<(Transform, BTreeMap<String, String>)> {
        let mut notes = self.fitted.provenance(&job.recipe);
        notes.insert("method".into(), job.method.to_string());
        Ok((self.fitted.transform.clone().then(map)?, notes))
    }
}

/// What brings a side into the shared space.
#[derive(Debug, Clone)]
pub enum Mapping {
    /// A transform of its normalized rows.
    Transform(Transform),
    /// Its moved rows, from a method that cannot map new ones.
    Rows(Box<Embeddings>),
}

/// One source, aligned.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Aligned {
    /// The source's name.
    pub source: String,
    /// The target's name.
    pub target: String,
    /// The job, as it ran.
    #[serde(flatten)]
    pub job: AlignJob,
    /// The learning rate, if the method has one.
    pub rate: Option<f64>,
    /// The scores on the test pairs.
    #[serde(flatten)]
    pub scores: Option<Bli>,
    /// What can be said without test pairs.
    #[serde(flatten)]
    pub diagnosis: Diagnosis,
    /// Whether the target's rows changed, so that an index of them must be built again.
    pub target_moved: bool,
    /// The bridge into a target that was kept.
    pub bridge: Option<BridgeChoice>,
    /// For the source and for the target.
    #[serde(skip)]
    pub mappings: [Mapping; 2],
    /// The method's steps.
    #[serde(skip)]
    pub effort: Vec<Effort>,
}

impl AlignJob {
    /// The pipeline that suits a job whose user names none.
    pub fn default_pipeline(method: Method, keep_target: bool) -> &'static str {
        match method {
            // It links rows by the correlation of their coordinates, which normalizing scrambles.
            Method::Scot => "None",
            // It mostly fails after I-C+SN+L, as the paper's Table 16 shows.
            Method::Adv => "None",
            _ if keep_target => "C+L",
            _ => "I-C+SN+L",
        }
    }

    /// The job as it treats the target.
    pub fn for_target(&self) -> Self {
        let recipe = if self.keep_target { Pipeline::none().into() } else { self.recipe.clone() };
        Self { recipe, ..*self }
    }

    /// Normalizes one space.
    pub fn side(&self, name: &str, mut input: Batches, progress: &dyn Progress) -> Result<Side> {
        if self.method == Method::Scot {
            // One row past the limit is enough to refuse a file that has no header.
            input = input.take(std::num::NonZeroUsize::new(scot::MAX_ROWS + 1));
        }
        let resources = Resources { progress, ..Resources::default() };
        let (fitted, rows) =
            self.recipe.run(input.reborrow(), &resources).map_err(|error| error.about(name))?;
        let rows = rows.tracked("normalizing", progress).collect()?;
        doubts::note(name, doubts::order(&rows), progress);
        Ok(Side { name: name.into(), fitted, rows })
    }

    /// Aligns two normalized spaces, and scores any test pairs among the first `targets` rows.
    pub fn fit_and_score(
        &self,
        source: &Embeddings,
        target: &Embeddings,
        pairs: &Pairs,
        targets: usize,
        progress: &dyn Progress,
    ) -> Result<(Alignment, Option<Bli>)> {
        let alignment =
            self.method.align(source, target, pairs.train.as_ref(), &self.settings, progress)?;
        let scores = pairs.score(&alignment, (source, target), self.metric, targets, progress)?;
        Ok((alignment, scores))
    }

    fn choose_bridge(
        &self,
        source: &Embeddings,
        target: &Embeddings,
        pairs: &Pairs,
        progress: &dyn Progress,
    ) -> Result<(Alignment, BridgeChoice)> {
        let train = pairs.train.as_ref().filter(|_| self.method == Method::Proc);
        let train = train
            .ok_or(Error::Needs { subject: "keeping the target", missing: "proc, and pairs" })?;
        if train.pairs.len() < source.dim().min(target.dim()) {
            progress.note("there are fewer pairs than dimensions, so part of the map is arbitrary; embed more items with both models");
        }
        let choice = BridgeChoice::new(source, target, train, self.settings.seed, progress)?;
        Ok((choice.kind.fit(source, target, train)?, choice))
    }

    /// Aligns, scores and judges one source.
    pub fn run(
        &self,
        source: &Side,
        target: &Side,
        pairs: &Pairs,
        progress: &dyn Progress,
    ) -> Result<Aligned> {
        let (x, y) = (&source.rows, &target.rows);
        let mut bridge = None;
        let (scores, diagnosis, mappings, effort) = if self.method == Method::Scot {
            let coupled = scot::align(x, y, &self.settings, progress)?;
            let diagnosis = Diagnosis::from(&coupled);
            (
                None,
                diagnosis,
                [coupled.source, coupled.target].map(Box::new).map(Mapping::Rows),
                coupled.effort,
            )
        } else {
            let alignment = if self.keep_target {
                let (alignment, choice) = self.choose_bridge(x, y, pairs, progress)?;
                bridge = Some(choice);
                alignment
            } else {
                self.method.align(x, y, pairs.train.as_ref(), &self.settings, progress)?
            };
            let scores = pairs.score(&alignment, (x, y), self.metric, usize::MAX, progress)?;
            let kind = bridge.as_ref().map(|choice| choice.kind);
            let diagnosis = Diagnosis::with_bridge(
                self.method,
                &alignment,
                (x, y),
                pairs.train.as_ref(),
                kind,
            )?;
            let Alignment { source, target, effort } = alignment;
            (scores, diagnosis, [source, target].map(Mapping::Transform), effort)
        };
        let is_mapped = !matches!(&mappings[1], Mapping::Transform(map) if map.steps().is_empty());
        let target_moved = is_mapped || !target.fitted.transform.steps().is_empty();
        let (source, target) = (source.name.clone(), target.name.clone());
        let rate = self.settings.rate.or(self.method.default_rate());
        Ok(Aligned {
            source,
            target,
            job: self.clone(),
            rate,
            scores,
            diagnosis,
            target_moved,
            bridge,
            mappings,
            effort,
        })
    }
}
