//! `PCA`: `C`, then `SVD`.

use super::{Definition, Fitting, Needs, Stage, center::Center, svd::Svd};
use crate::Result;

pub(super) const DEFINITION: Definition = Definition {
    names: &["PCA"],
    summary: "centre, then SVD: PCA(k=128) or PCA(share=0.9)",
    parse: |given| Ok(Box::new(Pca(Svd::parse(given)?))),
};

#[derive(Debug)]
struct Pca(Svd);

impl Stage for Pca {
    fn needs(&self) -> Needs {
        self.0.needs()
    }

    fn fit(&self, rows: &mut Fitting) -> Result<()> {
        Center.fit(rows)?;
        self.0.fit(rows)
    }

    fn centres(&self) -> bool {
        true
    }

    fn repeats(&self) -> bool {
        false
    }

    fn width(&self, width: usize) -> Result<usize> {
        self.0.width(width)
    }
}
