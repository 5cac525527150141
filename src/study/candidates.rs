//! The pipelines that are tried when the user names none.

use crate::{Dtype, Pipeline};

const FULL_SIZE: [&str; 7] =
    ["L", "C+L", "I-C+L", "C+SN+L", "I-C+SN+L", "C+W(alpha=0.5)+L", "C+W+L"];

/// Pipelines for rows of `dim` floats. With a budget of bytes a row, those that fit it.
pub fn candidates(dim: usize, budget: Option<usize>) -> Vec<Pipeline> {
    let mut texts = Vec::new();
    let fits = |dtype: Dtype| budget.is_none_or(|budget| dtype.row_bytes(dim) <= budget);
    if fits(Dtype::F32) {
        texts.extend(FULL_SIZE.map(String::from));
    }
    if let Some(budget) = budget {
        for reduction in ["SVD", "PCA"] {
            if !fits(Dtype::F32) && budget >= size_of::<f32>() {
                texts.push(format!("{reduction}(k={})+L", budget / size_of::<f32>()));
            }
            if !fits(Dtype::I8) {
                texts.push(format!("{reduction}(k={budget})+L+R+Q8"));
            }
        }
        if fits(Dtype::I8) {
            texts.extend(["L+Q8", "L+R+Q8", "C+L+R+Q8"].map(String::from));
        }
        if fits(Dtype::Bits) {
            texts.extend(["BITS", "C+L+BITS", "C+L+ITQ+BITS"].map(String::from));
        } else {
            texts.push(format!("PCA(k={})+L+ITQ+BITS", 8 * budget));
        }
    }
    texts.iter().map(|text| Pipeline::known(text)).collect()
}
