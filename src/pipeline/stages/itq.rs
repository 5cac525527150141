//! `ITQ`: the rotation that brings the rows nearest to their own signs (Gong and Lazebnik 2011).
//!
//! From a random rotation M, repeat: M ← the orthogonal factor of Aᵀ sign(A M).

use ndarray::{Array2, Axis};

use super::{Definition, Fitting, Needs, Stage};
use crate::{
    Embeddings, Result,
    linalg::{
        polar, product, random_rotation,
        rows::{flat, flat_mut, largest_magnitude, signs},
    },
    parallel,
    space::{
        moments::BLOCK_ROWS,
        transform::{Step, narrow},
    },
    stream::Reservoir,
};

pub(super) const DEFINITION: Definition = Definition {
    names: &["ITQ"],
    summary: "learn a rotation for BITS: ITQ(rounds=50)",
    parse: |given| Ok(Box::new(Itq { rounds: given.whole("rounds", Some(50), 10_000)? })),
};

#[derive(Debug)]
struct Itq {
    rounds: usize,
}

fn sample_size(width: usize) -> usize {
    usize::max(10 * width, 32_768)
}

impl Stage for Itq {
    fn needs(&self) -> Needs {
        Needs::Pass
    }

    fn fit(&self, rows: &mut Fitting) -> Result<()> {
        let width = rows.width();
        let mut reservoir = Reservoir::new(sample_size(width), width, rows.seed);
        rows.single_pass(
            |block, _| Ok(Embeddings { payload: None.into(), vectors: block.to_owned() }),
            |block| reservoir.offer(&block),
        )?;
        let mut sample = reservoir.into_sample().vectors;
        // Sums of rows must stay within the range of f32.
        sample /= largest_magnitude(flat(&sample)).max(f32::MIN_POSITIVE);

        let mut rotation = random_rotation(width, rows.seed)?;
        for _ in 0..self.rounds {
            rows.proceed()?;
            rotation = polar(&product_with_signs(&sample, &narrow(&rotation))?)?;
        }
        rows.push(Step::linear(&rotation));
        Ok(())
    }

    fn repeats(&self) -> bool {
        false
    }

    fn working_memory(&self, rows: usize, width: usize) -> usize {
        // The sample grows by doubling.
        2 * rows.min(sample_size(width)) * width * size_of::<f32>()
    }
}

/// Aᵀ sign(A M).
fn product_with_signs(sample: &Array2<f32>, rotation: &Array2<f32>) -> Result<Array2<f64>> {
    let mut sum = Array2::zeros(rotation.dim());
    parallel::ordered(
        sample.axis_chunks_iter(Axis(0), BLOCK_ROWS),
        |block| {
            let mut bits = product(&block, rotation);
            signs(flat_mut(&mut bits));
            Ok(product(&block.t(), &bits))
        },
        |part| {
            sum.zip_mut_with(&part, |sum, &part| *sum += f64::from(part));
            Ok(())
        },
    )?;
    Ok(sum)
}
