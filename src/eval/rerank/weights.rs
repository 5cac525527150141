//! Learns the weights of the features, by a softmax loss over lists of candidates.

use ndarray::{Array1, Array2, Axis, array};

use super::features::{COUNT, Features};
use crate::eval::Gain;
use crate::linalg::{
    cross_entropy, minimize,
    rows::{Inner, flat},
};

/// The weights under which the features rank as CSLS does, at a usual sharpness.
pub(super) const CSLS: Features = {
    let mut weights = [0.0; COUNT];
    weights[0] = 30.0;
    weights[1] = -15.0;
    weights
};
/// How strongly the standardized weights are pulled towards those of CSLS.
const SHRINKAGE: f64 = 3.0;
/// The weights are checked on one list in so many at a time.
const FOLDS: usize = 5;

/// A query's candidates, and which of them is right.
pub(super) type List = (Vec<Features>, usize);

pub(super) fn score(weights: &Features, features: &Features) -> f64 {
    weights.iter().zip(features).map(|(weight, feature)| weight * feature).sum()
}

/// The learned weights, or those of CSLS unless the lists show that learning does better.
pub(super) fn learn(lists: &[List]) -> Features {
    if lists.len() < 2 * COUNT {
        return CSLS;
    }
    let reciprocal_rank = |weights: &Features, (candidates, right): &List| {
        let own = score(weights, &candidates[*right]);
        1.0 / candidates.iter().filter(|other| score(weights, other) >= own).count() as f64
    };
    let mut learned = Vec::new();
    let mut plain = Vec::new();
    for fold in 0..FOLDS {
        let kept = lists.iter().enumerate().filter(|(index, _)| index % FOLDS != fold);
        let weights = fit(&Vec::from_iter(kept.map(|(_, list)| list)));
        for list in lists.iter().skip(fold).step_by(FOLDS) {
            learned.push(reciprocal_rank(&weights, list));
            plain.push(reciprocal_rank(&CSLS, list));
        }
    }
    let gain = Gain::between(&learned, &plain);
    if gain.gain > gain.gain_standard_error { fit(&Vec::from_iter(lists)) } else { CSLS }
}

fn fit(lists: &[&List]) -> Features {
    // Only differences within a list matter.
    let centered = |(candidates, _): &&List| {
        let features = Array2::from(candidates.clone());
        &features - features.mean_axis(Axis(0)).expect("a candidate")
    };
    let mut features: Vec<_> = lists.iter().map(centered).collect();
    let variances = features.iter().fold(Array1::<f64>::zeros(COUNT), |sum, list| {
        sum + list.pow2().sum_axis(Axis(0)) / list.nrows() as f64
    });
    let spreads = (variances / lists.len() as f64)
        .mapv(|variance| if variance > 1e-12 { variance.sqrt() } else { 1.0 });
    features.iter_mut().for_each(|list| *list /= &spreads);

    let loss = |weights: &Array1<f64>| {
        let mut gradient = Array1::zeros(COUNT);
        let mut loss = 0.0;
        for (list, (_, right)) in features.iter().zip(lists) {
            let mut scores: Vec<_> =
                list.rows().into_iter().map(|row| row.inner(weights)).collect();
            loss += cross_entropy(&mut scores, *right);
            list.rows()
                .into_iter()
                .zip(scores)
                .for_each(|(row, slope)| gradient.scaled_add(slope, &row));
        }
        (loss, gradient)
    };
    let direction = Array1::from(CSLS.to_vec()) * &spreads;
    let sharpness = minimize(array![1.0], |sharpness| {
        let (loss, gradient) = loss(&(&direction * sharpness[0]));
        (loss, array![gradient.inner(&direction)])
    });
    let prior = direction * sharpness[0];
    let weights = minimize(prior.clone(), |weights| {
        let ((loss, gradient), gap) = (loss(weights), weights - &prior);
        (loss + SHRINKAGE / 2.0 * gap.inner(&gap), gradient + gap * SHRINKAGE)
    });
    flat(&(weights / spreads)).try_into().expect("a weight for each feature")
}
