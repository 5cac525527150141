//! A fitted normalization or alignment: steps that act on each row alone.

use ndarray::{Array1, Array2, ArrayRef1, ArrayRef2, Axis, s};

use crate::{
    Dtype, Error, Result,
    error::require,
    linalg::{
        Eigen, add_product, product, rows,
        rows::{flat, flat_mut},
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
    /// The first so many columns.
    Cut(usize),
    /// `scale · x`, rounded and clipped to ±127.
    Round { scale: f32 },
    /// 1 where `x > 0`, and else −1.
    Sign,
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

    /// Turns each of the vectors into an axis, and scales it by `factor` of its eigenvalue.
    pub fn turn(eigen: &Eigen, factor: impl Fn(f64) -> f64) -> Self {
        let factors = eigen.values.mapv(&factor);
        let Some(axes) = &eigen.axes else { return Self::linear(&(&eigen.vectors * &factors)) };
        let up = axes * &factors - &eigen.vectors * factor(0.0);
        if factor(0.0) == 1.0 {
            return Self::LowRank { down: narrow(&eigen.vectors), up: narrow(&up.t()) };
        }
        Self::linear(
            &(product(&eigen.vectors, &up.t()) + Array2::<f64>::eye(axes.nrows()) * factor(0.0)),
        )
    }

    /// The dimension that comes out when `dim` goes in, or `None` if `dim` does not fit.
    pub fn output_dim(&self, dim: usize) -> Option<usize> {
        match self {
            Self::Shift(offset) => (offset.len() == dim).then_some(dim),
            Self::LowRank { down, up } => {
                (down.nrows() == dim && up.dim() == (down.ncols(), dim)).then_some(dim)
            }
            Self::Linear(matrix) => (matrix.nrows() == dim).then_some(matrix.ncols()),
            Self::Cut(width) => (*width <= dim).then_some(*width),
            Self::Unit | Self::Round { .. } | Self::Sign => Some(dim),
        }
    }

    pub fn apply(&self, mut vectors: Array2<f32>) -> Array2<f32> {
        let dim = vectors.ncols();
        match self {
            Self::Shift(offset) => rows::shift(flat_mut(&mut vectors), flat(offset)),
            Self::LowRank { down, up } if up.nrows() == 1 => {
                rows::add_rank_one(flat_mut(&mut vectors), flat(down), flat(up))
            }
            Self::LowRank { down, up } => {
                let components = product(&vectors, down);
                add_product(&mut vectors, &components, up);
            }
            Self::Linear(matrix) => return product(&vectors, matrix),
            Self::Unit => rows::unit(flat_mut(&mut vectors), dim),
            Self::Cut(width) => {
                return vectors.slice(s![.., ..*width]).as_standard_layout().into_owned();
            }
            Self::Round { scale } => rows::round_to_int8(flat_mut(&mut vectors), *scale),
            Self::Sign => rows::signs(flat_mut(&mut vectors)),
        }
        vectors
    }

    /// One matrix for this step and the next, if both are linear.
    pub fn folded_with(&self, next: &Self) -> Option<Self> {
        match (self, next) {
            (Self::Linear(matrix), Self::Linear(other)) => {
                Some(Self::linear(&product(&widen(matrix), &widen(other))))
            }
            (Self::Linear(matrix), Self::Cut(_)) => Some(Self::Linear(next.apply(matrix.clone()))),
            _ => None,
        }
    }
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

    /// The smallest type that holds the values that it gives.
    pub fn dtype(&self) -> Dtype {
        match self.steps.last() {
            Some(Step::Round { .. }) => Dtype::I8,
            Some(Step::Sign) => Dtype::Bits,
            _ => Dtype::F32,
        }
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

    /// Transforms rows of the right width, and does not check the result.
    pub(crate) fn map(&self, vectors: Array2<f32>) -> Array2<f32> {
        if vectors.nrows() == 1 {
            // A lone row would get a kernel that rounds unlike that of any batch.
            let mut twice = self.map(rows::gather(&vectors, &[0, 0]));
            twice.remove_index(Axis(0), 1);
            return twice;
        }
        self.steps.iter().fold(vectors, |vectors, step| step.apply(vectors))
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

    /// Takes off the last step, if it is a matrix.
    pub(crate) fn pop_linear(&mut self) -> Option<Step> {
        let Some(Step::Linear(matrix)) = self.steps.last() else { return None };
        self.output_dim = matrix.nrows();
        self.steps.pop()
    }

    pub(crate) fn steps(&self) -> &[Step] {
        &self.steps
    }

    pub(crate) fn accept(&self, found: usize) -> Result<()> {
        require!(found == self.input_dim, Error::WrongWidth { found, expected: self.input_dim });
        Ok(())
    }
}
