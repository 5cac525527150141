//! The network that `adv` trains to tell mapped sources from targets: two hidden layers with a
//! leaky ReLU, and a sigmoid, under binary cross-entropy and plain SGD.

use ndarray::{Array1, Array2, Axis};
use rand::Rng;
use rand_chacha::ChaCha8Rng;

use crate::linalg::{add_product, product};

const LEAK: f32 = 0.2;
const RATE: f32 = 0.1;

pub(super) struct Discriminator([Layer; 3]);

struct Layer {
    /// One row for each input.
    weights: Array2<f32>,
    bias: Array1<f32>,
}

impl Layer {
    fn new(inputs: usize, outputs: usize, random: &mut ChaCha8Rng) -> Self {
        let bound = (inputs as f32).sqrt().recip();
        let mut draw = || random.random_range(-bound..bound);
        Self {
            weights: Array2::from_shape_simple_fn((inputs, outputs), &mut draw),
            bias: Array1::from_shape_simple_fn(outputs, draw),
        }
    }

    fn forward(&self, inputs: &Array2<f32>) -> Array2<f32> {
        product(inputs, &self.weights) + &self.bias
    }

    /// The gradient at its inputs, from the one at its outputs.
    fn backward(&self, gradient: &Array2<f32>) -> Array2<f32> {
        product(&self.weights, &gradient.t().as_standard_layout())
            .t()
            .as_standard_layout()
            .into_owned()
    }
}

/// What each layer took in, and the gradient of the mean loss at what it gave out.
struct Trace {
    inputs: [Array2<f32>; 3],
    gradients: [Array2<f32>; 3],
}

impl Discriminator {
    pub fn new(dim: usize, hidden: usize, random: &mut ChaCha8Rng) -> Self {
        Self(
            [(dim, hidden), (hidden, hidden), (hidden, 1)]
                .map(|(inputs, outputs)| Layer::new(inputs, outputs, random)),
        )
    }

    /// Takes one step towards giving each row its label.
    pub fn train(&mut self, rows: Array2<f32>, labels: &[f32]) {
        let Trace { inputs, gradients } = self.trace(rows, labels);
        for ((layer, inputs), gradient) in self.0.iter_mut().zip(inputs).zip(gradients) {
            let step = gradient * -RATE;
            add_product(&mut layer.weights, &inputs.t(), &step);
            layer.bias += &step.sum_axis(Axis(0));
        }
    }

    /// The gradient of the mean loss at each row.
    pub fn gradient_at(&self, rows: Array2<f32>, labels: &[f32]) -> Array2<f32> {
        self.0[0].backward(&self.trace(rows, labels).gradients[0])
    }

    fn trace(&self, rows: Array2<f32>, labels: &[f32]) -> Trace {
        let [first, second, last] = &self.0;
        let leaky = |values: Array2<f32>| values.mapv_into(|value| value.max(LEAK * value));
        let lower = leaky(first.forward(&rows));
        let upper = leaky(second.forward(&lower));
        let mut at_output = last.forward(&upper);
        for (logit, label) in at_output.iter_mut().zip(labels) {
            *logit = ((1.0 + (-*logit).exp()).recip() - label) / labels.len() as f32;
        }
        let through = |mut gradient: Array2<f32>, activations: &Array2<f32>| {
            gradient.zip_mut_with(activations, |slope, &value| {
                *slope *= if value > 0.0 { 1.0 } else { LEAK }
            });
            gradient
        };
        let at_upper = through(last.backward(&at_output), &upper);
        let at_lower = through(second.backward(&at_upper), &lower);
        Trace { inputs: [rows, lower, upper], gradients: [at_lower, at_upper, at_output] }
    }
}
