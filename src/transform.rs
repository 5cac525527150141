//! A fitted normalization or alignment: steps that act on each row alone.

use ndarray::{Array1, Array2, ArrayRef1, ArrayRef2};

use crate::{
    Batches, Embeddings, Result,
    error::require,
    linalg::{
        add_product, product,
        rows::{self, flat, flat_mut},
    },
};

/// One operation on a row `x`.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Step {
    /// `x + offset`
    Shift(Array1<f32>),
    /// `x + (x · down) · up`
    LowRank { down: Array2<f32>, up: Array2<f32> },
    /// `x · matrix`
    Linear(Array2<f32>),
    /// `x / ‖x‖`
    Unit,
}

impl Step {
    pub fn subtract(point: &ArrayRef1<f64>) -> Self {
        Self::Shift(point.mapv(|value| -value as f32))
    }

    pub fn linear(matrix: &ArrayRef2<f64>) -> Self {
        Self::Linear(narrow(matrix))
    }

    /// Multiplies the component along each orthonormal column of `directions` by its factor.
    pub fn scale_directions(directions: &ArrayRef2<f64>, factors: &ArrayRef1<f64>) -> Self {
        let up = directions.to_owned() * factors.mapv(|factor| factor - 1.0);
        if 2 * factors.len() < directions.nrows() {
            Self::LowRank { down: narrow(directions), up: narrow(&up.t()) }
        } else {
            Self::linear(&(product(directions, &up.t()) + Array2::<f64>::eye(directions.nrows())))
        }
    }

    /// The dimension that comes out when `dim` goes in, or `None` if `dim` does not fit.
    pub fn output_dim(&self, dim: usize) -> Option<usize> {
        match self {
            Self::Shift(offset) => (offset.len() == dim).then_some(dim),
            Self::LowRank { down, up } => {
                (down.nrows() == dim && up.dim() == (down.ncols(), dim)).then_some(dim)
            }
            Self::Linear(matrix) => (matrix.nrows() == dim).then_some(matrix.ncols()),
            Self::Unit => Some(dim),
        }
    }

    /// Changes the rows, or returns new ones if that cannot be done in place.
    fn apply(&self, vectors: &mut ArrayRef2<f32>) -> Option<Array2<f32>> {
        let dim = vectors.ncols();
        match self {
            Self::Shift(offset) => rows::shift(flat_mut(vectors), flat(offset)),
            Self::LowRank { down, up } if up.nrows() == 1 => {
                rows::add_rank_one(flat_mut(vectors), flat(down), flat(up))
            }
            Self::LowRank { down, up } => {
                let components = product(vectors, down);
                add_product(vectors, &components, up);
            }
            Self::Linear(matrix) => return Some(product(vectors, matrix)),
            Self::Unit => rows::unit(flat_mut(vectors), dim),
        }
        None
    }
}

/// Applies the steps in turn. The result is the new rows if there are any, and else in `vectors`.
pub(crate) fn apply_steps(steps: &[Step], vectors: &mut ArrayRef2<f32>) -> Option<Array2<f32>> {
    steps.iter().fold(None, |mut latest, step| {
        step.apply(latest.as_deref_mut().unwrap_or(vectors)).or(latest)
    })
}

/// A row-major `f32` copy.
pub(crate) fn narrow(matrix: &ArrayRef2<f64>) -> Array2<f32> {
    matrix.as_standard_layout().mapv(|value| value as f32)
}

/// An `f64` copy.
pub(crate) fn widen(matrix: &ArrayRef2<f32>) -> Array2<f64> {
    matrix.mapv(f64::from)
}

/// What a pipeline or an aligner learned. It applies to any rows of the same space.
#[derive(Debug, Clone, PartialEq)]
pub struct Transform {
    input_dim: usize,
    output_dim: usize,
    steps: Vec<Step>,
}

impl Transform {
    /// The transform that changes nothing.
    pub fn identity(dim: usize) -> Self {
        Self { input_dim: dim, output_dim: dim, steps: Vec::new() }
    }

    /// The dimension of the rows that it takes.
    pub fn input_dim(&self) -> usize {
        self.input_dim
    }

    /// The dimension of the rows that it gives.
    pub fn output_dim(&self) -> usize {
        self.output_dim
    }

    /// Whether it centres, so that a zero row does not stay zero.
    pub fn moves_origin(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, Step::Shift(_)))
    }

    /// This transform followed by `next`.
    pub fn then(self, next: &Self) -> Result<Self> {
        next.accept(self.output_dim)?;
        Ok(self.with(next.steps.iter().cloned()))
    }

    /// Transforms rows in memory.
    pub fn apply(&self, embeddings: &Embeddings) -> Result<Embeddings> {
        self.stream(embeddings.into())?.collect()
    }

    /// Transforms a stream as it is consumed.
    pub fn stream<'a>(&self, batches: Batches<'a>) -> Result<Batches<'a>> {
        self.accept(batches.shape().dim)?;
        if self.steps.is_empty() {
            return Ok(batches);
        }
        let steps = self.steps.clone();
        Ok(batches.map(self.output_dim, move |mut batch| {
            batch.vectors = apply_steps(&steps, &mut batch.vectors).unwrap_or(batch.vectors);
            require!(rows::all_finite(flat(&batch.vectors)), "{OVERFLOW}");
            Ok(batch)
        }))
    }

    pub(crate) fn with(mut self, steps: impl IntoIterator<Item = Step>) -> Self {
        self.extend(steps);
        self
    }

    pub(crate) fn extend(&mut self, steps: impl IntoIterator<Item = Step>) {
        for step in steps {
            self.output_dim = step.output_dim(self.output_dim).expect("steps are made to fit");
            self.steps.push(step);
        }
    }

    pub(crate) fn steps(&self) -> &[Step] {
        &self.steps
    }

    fn accept(&self, dim: usize) -> Result<()> {
        let wanted = self.input_dim;
        require!(
            dim == wanted,
            "the vectors have {dim} dimensions, but the transform takes {wanted}"
        );
        Ok(())
    }
}

pub(crate) const OVERFLOW: &str = "a result is beyond the range of 32-bit floats\n  start the pipeline with L, or scale the input down";
