//! Multinomial logistic regression, with its L2 weight chosen by cross-validation.

use ndarray::{Array1, Array2, ArrayView2, Axis, s};

use crate::{
    Progress, Result,
    linalg::{
        cross_entropy, minimize,
        rows::{add_scaled, dot, flat, flat_mut, gather},
    },
    parallel,
    space::transform::narrow,
};

/// From the strongest down, so that each fit starts from the one before.
const L2_WEIGHTS: [f64; 5] = [10.0, 3.0, 1.0, 0.1, 0.01];
const FOLDS: u64 = 5;
/// The weight is chosen on at most about this many rows.
const VALIDATED_ROWS: usize = 10_000;

/// A row for each class: its weights, and then its bias.
pub(super) struct Logistic(Array2<f64>);

impl Logistic {
    /// Returns the model and its L2 weight. Rows of one group are held out together.
    pub fn fit(
        features: &Array2<f32>,
        classes: &[usize],
        groups: &[u64],
        progress: &dyn Progress,
    ) -> Result<(Self, f64)> {
        let count = classes.iter().max().map_or(0, |last| last + 1);
        let untrained = || Self(Array2::zeros((count, features.ncols() + 1)));
        let stride = classes.len().div_ceil(VALIDATED_ROWS) as u64;
        progress.begin("validating", Some(FOLDS as usize * L2_WEIGHTS.len()));
        let hits = parallel::map(0..FOLDS, |fold| {
            let sampled =
                (0..classes.len()).filter(|&row| (groups[row] / FOLDS).is_multiple_of(stride));
            let (held_out, kept): (Vec<_>, Vec<_>) =
                sampled.partition(|&row| groups[row] % FOLDS == fold);
            let (kept_features, held_features) =
                (gather(features, &kept), gather(features, &held_out));
            let kept_classes: Vec<_> = kept.iter().map(|&row| classes[row]).collect();
            let mut model = untrained();
            let mut hits = Array1::<usize>::zeros(L2_WEIGHTS.len());
            for (hits, l2) in hits.iter_mut().zip(L2_WEIGHTS) {
                model = model.trained(&kept_features, &kept_classes, l2);
                let predictions = model.predict(&held_features).into_iter().zip(&held_out);
                *hits = predictions.filter(|&(class, &row)| class == classes[row]).count();
                progress.proceed(1)?;
            }
            Ok(hits)
        })?;
        let total = |index: &usize| hits.iter().map(|hits| hits[*index]).sum::<usize>();
        let l2 = L2_WEIGHTS[(0..L2_WEIGHTS.len()).rev().max_by_key(total).unwrap_or(0)];
        Ok((untrained().trained(features, classes, l2), l2))
    }

    /// Minimizes the sum of the rows' losses, plus l2/2 times the squared weights.
    fn trained(self, features: &Array2<f32>, classes: &[usize], l2: f64) -> Self {
        let shape = self.0.dim();
        let loss = |point: &Array1<f64>| {
            let parameters = ArrayView2::from_shape(shape, flat(point)).expect("the model's shape");
            let weights = narrow(&parameters);
            let mut slopes = Array2::<f32>::zeros(shape);
            let mut loss = 0.0;
            for (row, &class) in features.rows().into_iter().zip(classes) {
                let mut scores = scores(&weights, flat(&row));
                loss += cross_entropy(&mut scores, class);
                for (slopes, score) in flat_mut(&mut slopes).chunks_exact_mut(shape.1).zip(scores) {
                    add_scaled(slopes, score as f32, flat(&row));
                    slopes[row.len()] += score as f32;
                }
            }
            let mut gradient = slopes.mapv(f64::from);
            let penalized = parameters.slice(s![.., ..-1]);
            gradient.slice_mut(s![.., ..-1]).scaled_add(l2, &penalized);
            (loss + l2 / 2.0 * penalized.pow2().sum(), gradient.into_flat())
        };
        Self(
            minimize(self.0.into_flat(), loss)
                .into_shape_with_order(shape)
                .expect("the model's shape"),
        )
    }

    pub fn predict(&self, features: &Array2<f32>) -> Vec<usize> {
        let weights = narrow(&self.0);
        let best = |scores: Vec<f64>| {
            (0..scores.len()).rev().max_by(|&a, &b| scores[a].total_cmp(&scores[b])).unwrap_or(0)
        };
        features.axis_iter(Axis(0)).map(|row| best(scores(&weights, flat(&row)))).collect()
    }
}

fn scores(weights: &Array2<f32>, row: &[f32]) -> Vec<f64> {
    let of_class =
        |weights: &[f32]| f64::from(dot(&weights[..row.len()], row) + weights[row.len()]);
    flat(weights).chunks_exact(row.len() + 1).map(of_class).collect()
}
