//! Maps that end in the target's own coordinates, so that its index stays valid.

use ndarray::Axis;
use serde::Serialize;

use super::Alignment;
use crate::{
    Embeddings, Lexicon, Result, Transform,
    linalg::{cross_product, polar},
    space::transform::{Step, widen},
};

/// A way to carry a source into an untouched target.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Bridge {
    /// Procrustes between the centred pairs, one scale that matches their norms, and then the
    /// target's mean. It copes with a target whose rows all point one way.
    Centered,
    /// Procrustes and that scale, about the origin.
    Plain,
}

impl Bridge {
    pub(crate) const ALL: [Self; 2] = [Self::Centered, Self::Plain];

    pub(crate) fn fit(
        self,
        source: &Embeddings,
        target: &Embeddings,
        lexicon: &Lexicon,
    ) -> Result<Alignment> {
        let side = |space: &Embeddings, rows: &[usize]| {
            let mut paired = widen(&space.select(rows).vectors);
            let mean = paired.mean_axis(Axis(0)).filter(|_| self == Self::Centered);
            if let Some(mean) = &mean {
                paired -= mean;
            }
            (paired, mean)
        };
        let (a, source_mean) = side(source, &lexicon.sources());
        let (b, target_mean) = side(target, &lexicon.targets());
        let rotation = polar(&cross_product(&a, &b)?)?;
        let scale =
            (b.pow2().sum() / a.pow2().sum().max(f64::MIN_POSITIVE)).sqrt().min(f32::MAX.into());

        let mut map = Transform::identity(source.dim());
        map.extend(source_mean.map(|mean| Step::subtract(&mean)));
        map.extend([Step::linear(&(rotation * scale))]);
        map.extend(target_mean.map(|mean| Step::subtract(&-mean)));
        Ok(Alignment { source: map, target: Transform::identity(target.dim()), effort: Vec::new() })
    }
}
