//! `SVD`: the coordinates along the top singular directions, with no centring.

use ndarray::s;

use super::{Definition, Fitting, Needs, Parameters, Stage, cut::narrowed};
use crate::{
    Error, MAX_DIM, Result,
    error::require,
    linalg::Leading,
    space::{moments::Detail, transform::Step},
};

pub(super) const DEFINITION: Definition = Definition {
    names: &["SVD", "truncated-svd"],
    summary: "keep the top directions: SVD(k=128), SVD(share=0.9)",
    parse: |given| Ok(Box::new(Svd::parse(given)?)),
};

#[derive(Debug)]
pub(super) enum Svd {
    Columns(usize),
    /// The fewest directions that hold this share of ‖A‖²_F.
    Share(f64),
}

impl Svd {
    pub fn parse(given: &mut Parameters) -> Result<Self> {
        if !given.has("share") {
            return given.whole("k", None, MAX_DIM).map(Self::Columns);
        }
        let share = given.positive("share", None)?;
        require!(share <= 1.0, Error::out_of_range("share", "at most 1", share));
        Ok(Self::Share(share))
    }
}

impl Stage for Svd {
    fn needs(&self) -> Needs {
        Needs::Moments(match self {
            Self::Columns(_) => Detail::Gram,
            Self::Share(_) => Detail::ExactGram,
        })
    }

    fn fit(&self, rows: &mut Fitting) -> Result<()> {
        self.width(rows.width())?;
        let moments = rows.moments()?;
        let energy = moments.energy;
        let (eigen, k) = match *self {
            Self::Columns(k) => (moments.leading(Leading::First(k))?, k),
            Self::Share(share) => {
                let (eigen, level) = (moments.eigen()?, rows.noise().level(energy));
                let mut missing = share * energy;
                let mut k = 0;
                while missing > 0.0
                    && eigen.values.get(k).is_some_and(|square| square.sqrt() > level)
                {
                    missing -= eigen.values[k];
                    k += 1;
                }
                (eigen, k.max(1))
            }
        };
        rows.noise().follow(energy, eigen.values.slice(s![..k]).sum(), 1.0);
        rows.push(Step::linear(&eigen.vectors.slice(s![.., ..k])));
        Ok(())
    }

    fn repeats(&self) -> bool {
        false
    }

    fn width(&self, width: usize) -> Result<usize> {
        let Self::Columns(k) = *self else { return Ok(width) };
        narrowed(width, k)
    }
}
