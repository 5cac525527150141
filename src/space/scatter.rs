//! The Gram matrix of all rows about their mean, summed in tiles.
//!
//! The thread that made a tile also adds it, while it is in cache. Each tile takes its parts in
//! block order, so no sum depends on the threads.

use std::{
    collections::BTreeMap,
    ops::Range,
    sync::{Arc, Mutex},
};

use ndarray::{Array1, Array2, ArrayRef2};

use crate::{
    linalg::{
        Real,
        gram::{self, Precision, Tile},
        rows::{flat, vectorized},
    },
    parallel::lock,
};

pub(crate) struct Scatter {
    dim: usize,
    tiles: Vec<Mutex<Sum>>,
}

/// One tile of the sum.
struct Sum {
    columns: [Range<usize>; 2],
    values: Vec<f64>,
    rows: usize,
    /// The running means of the two ranges of columns.
    means: [Vec<f64>; 2],
    next_block: usize,
    /// Parts that came before their turn. `None` is a block that adds nothing.
    early: BTreeMap<usize, Option<Part>>,
}

struct Part {
    tile: Tile,
    rows: usize,
    mean: Arc<Array1<f64>>,
}

impl Scatter {
    pub fn new(dim: usize) -> Self {
        let sum = |columns: [Range<usize>; 2]| {
            let means = columns.clone().map(|columns| vec![0.0; columns.len()]);
            Mutex::new(Sum {
                columns,
                values: Vec::new(),
                rows: 0,
                means,
                next_block: 0,
                early: BTreeMap::new(),
            })
        };
        Self { dim, tiles: gram::tiles(dim).map(sum).collect() }
    }

    /// Adds the block with this index. Centring it on its own mean keeps the digits of spaces
    /// whose rows all point one way.
    pub fn add(
        &self,
        index: usize,
        block: &ArrayRef2<f32>,
        mean: &Array1<f64>,
        energy: f64,
        precision: Precision,
    ) {
        let (mut sums, mean) = (self.tiles.iter(), Arc::new(mean.clone()));
        gram::for_each_tile(block, flat(&mean), energy, precision, |tile| {
            let part = Part { tile, rows: block.nrows(), mean: Arc::clone(&mean) };
            lock(sums.next().expect("a sum for each tile")).offer(index, Some(part));
        });
    }

    /// Lets later blocks go on without the one with this index.
    pub fn skip(&self, index: usize) {
        self.tiles.iter().for_each(|sum| lock(sum).offer(index, None));
    }

    /// The sum, in the upper triangle.
    pub fn finish(self) -> Array2<f64> {
        let mut upper = Array2::zeros((self.dim, self.dim));
        for sum in self.tiles {
            let Sum { columns: [own, other], values, .. } = &*lock(&sum);
            for (row, values) in own.clone().zip(values.chunks(other.len())) {
                upper.row_mut(row).into_slice().expect("row-major")[other.clone()]
                    .copy_from_slice(values);
            }
        }
        upper
    }
}

impl Sum {
    fn offer(&mut self, index: usize, part: Option<Part>) {
        self.early.insert(index, part);
        while let Some(part) = self.early.remove(&self.next_block) {
            self.next_block += 1;
            if let Some(part) = part {
                self.merge(&part);
            }
        }
    }

    /// The pairwise update of Chan, Golub and LeVeque.
    fn merge(&mut self, part: &Part) {
        let share = part.rows as f64 / (self.rows + part.rows) as f64;
        let gaps = [0, 1].map(|side| {
            let pairs =
                self.means[side].iter_mut().zip(&flat(&part.mean)[self.columns[side].clone()]);
            let step = |(mean, new): (&mut f64, &f64)| {
                let gap = new - *mean;
                *mean += share * gap;
                gap
            };
            pairs.map(step).collect::<Vec<_>>()
        });
        let weight = self.rows as f64 * share;
        self.values.resize(gaps[0].len() * gaps[1].len(), 0.0);
        match &part.tile {
            Tile::Double(values) => add_tile(&mut self.values, values, 1.0, weight, &gaps),
            Tile::Single { values, scale } => {
                add_tile(&mut self.values, values, scale.recip(), weight, &gaps)
            }
        }
        self.rows += part.rows;
    }
}

vectorized! {
    /// `sum += factor · tile + weight · a bᵀ`.
    fn add_tile<T: Real>(sum: &mut [f64], tile: &[T], factor: f64, weight: f64, gaps: &[Vec<f64>; 2]) {
        let [a, b] = gaps;
        for ((sum, tile), a) in sum.chunks_exact_mut(b.len()).zip(tile.chunks_exact(b.len())).zip(a) {
            for ((sum, &value), b) in sum.iter_mut().zip(tile).zip(b) {
                *sum += factor * value.into() + weight * a * b;
            }
        }
    }
}
