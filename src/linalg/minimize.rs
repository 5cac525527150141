//! L-BFGS (Liu and Nocedal 1989), for the smooth convex losses of linear models.

use std::collections::VecDeque;

use ndarray::Array1;

use super::rows::Inner;

const MEMORY: usize = 10;
const MAX_STEPS: usize = 300;
/// It stops at a step that gains less than this share of the loss.
const TOLERANCE: f64 = 1e-6;
/// The share of the promised gain that a step must bring (Armijo's rule).
const SUFFICIENT: f64 = 1e-4;
const MAX_HALVINGS: i32 = 30;

/// The lowest point that is found from `point`. `loss` gives the value and the gradient.
pub(crate) fn minimize(
    mut point: Array1<f64>,
    loss: impl Fn(&Array1<f64>) -> (f64, Array1<f64>),
) -> Array1<f64> {
    let (mut value, mut gradient) = loss(&point);
    let mut history = VecDeque::new();
    for _ in 0..MAX_STEPS {
        let direction = -newton_step(&gradient, &history);
        let slope = direction.inner(&gradient);
        let accepted =
            (0..MAX_HALVINGS).map(|halvings| 0.5_f64.powi(halvings)).find_map(|length| {
                let step = &direction * length;
                let (new_value, new_gradient) = loss(&(&point + &step));
                (new_value <= value + SUFFICIENT * length * slope).then_some((
                    step,
                    new_value,
                    new_gradient,
                ))
            });
        let Some((step, new_value, new_gradient)) = accepted else { break };
        point += &step;
        let change = &new_gradient - &gradient;
        if value - new_value <= TOLERANCE * value.abs() || step.inner(&change) <= 0.0 {
            break;
        }
        history.truncate(MEMORY - 1);
        history.push_front((step, change));
        (value, gradient) = (new_value, new_gradient);
    }
    point
}

/// The two-loop recursion, over the latest steps and their changes in the gradient, newest first.
fn newton_step(
    gradient: &Array1<f64>,
    history: &VecDeque<(Array1<f64>, Array1<f64>)>,
) -> Array1<f64> {
    let Some((step, change)) = history.front() else {
        return gradient / gradient.inner(gradient).sqrt().max(1.0);
    };
    let mut result = gradient.clone();
    let mut shares = Vec::new();
    for (step, change) in history {
        let share = step.inner(&result) / step.inner(change);
        result.scaled_add(-share, change);
        shares.push(share);
    }
    result *= step.inner(change) / change.inner(change);
    for ((step, change), share) in history.iter().zip(shares).rev() {
        let correction = share - change.inner(&result) / step.inner(change);
        result.scaled_add(correction, step);
    }
    result
}

/// Turns scores into probabilities.
pub(crate) fn softmax(scores: &mut [f64]) {
    let top = scores.iter().copied().fold(f64::MIN, f64::max);
    scores.iter_mut().for_each(|score| *score = (*score - top).exp());
    let total: f64 = scores.iter().sum();
    scores.iter_mut().for_each(|score| *score /= total);
}

/// The loss −ln softmax(scores)[right]. The scores become its gradient.
pub(crate) fn cross_entropy(scores: &mut [f64], right: usize) -> f64 {
    softmax(scores);
    let loss = -scores[right].max(f64::MIN_POSITIVE).ln();
    scores[right] -= 1.0;
    loss
}
