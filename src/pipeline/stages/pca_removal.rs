//! `PR`: centre, and project out the top k principal directions (Mu and Viswanath 2018).

use ndarray::{Array1, s};

use super::{Definition, Fitting, Needs, Stage, center::Center};
use crate::{
    Error, MAX_DIM, Result,
    error::require,
    linalg::Leading,
    space::{moments::Detail, transform::Step},
};

pub(super) const DEFINITION: Definition = Definition {
    names: &["PR", "pca-removal"],
    summary: "centre, and remove the top directions: PR(k=1)",
    parse: |given| Ok(Box::new(PcaRemoval { k: given.whole("k", Some(1), MAX_DIM)? })),
};

/// Rounding leaves so much of a direction with this many times the energy of the next that it
/// would pass for a real one in the written file. A second projection removes that.
const DOMINANT: f64 = 1e3;

#[derive(Debug)]
struct PcaRemoval {
    k: usize,
}

impl Stage for PcaRemoval {
    fn needs(&self) -> Needs {
        Needs::Moments(if self.k == 1 { Detail::RoughGram } else { Detail::ExactGram })
    }

    fn fit(&self, rows: &mut Fitting) -> Result<()> {
        Center.fit(rows)?;
        let (k, moments) = (self.k, rows.moments()?);
        let (count, energy) = (moments.rows, moments.energy);
        let top = moments.leading(Leading::First(k + 1))?;
        let next = top.values.get(k).copied().unwrap_or(0.0);
        require!(
            k + 1 < count && next.sqrt() > rows.noise().level(energy),
            Error::NothingLeft { k }
        );
        rows.noise().follow(energy, next.max(energy - top.values.slice(s![..k]).sum()), 1.0);
        let projection = Step::scale_directions(&top.vectors.slice(s![.., ..k]), &Array1::zeros(k));
        if top.values[0] > DOMINANT * next {
            rows.push(projection.clone());
        }
        rows.push(projection);
        Ok(())
    }

    fn centres(&self) -> bool {
        true
    }
}
