//! Gradient descent on both maps, so that each pair stands out from its nearest wrong words.
//!
//! With s four times the cosine of mapped rows, a pair's loss is −ln(e^s / (e^s + Σ e^s′)), where s′ runs
//! over the nearest other targets of its source and the nearest other sources of its target.

use ndarray::{Array2, Axis};

use crate::{
    Lexicon, Result,
    align::problem::{Best, Outcome, Problem, Side},
    linalg::{
        par_product, product,
        rows::{add_scaled, dot, flat, flat_mut, gather, prefetch, unit},
    },
    parallel,
    search::{Index, Neighbors},
    space::{lexicon::distinct, transform::narrow},
};

/// The dimension for which rates are stated.
const RATE_DIM: f64 = 300.0;
const DECAY: f64 = 0.995;
const STEPS: usize = 120;
/// The article has 1. On held-out training pairs, this ranks better, and with fewer negatives.
const SHARPNESS: f32 = 4.0;
const POOL_ROWS: usize = 60_000;
const NEGATIVES: usize = 60;
/// The negatives change slowly, and finding them costs several steps.
const STEPS_PER_SEARCH: usize = 15;
const TILE_ROWS: usize = 256;

pub(super) fn refine(
    problem: &Problem,
    (x, y): (&Side, &Side),
    lexicon: &Lexicon,
    [source_map, target_map]: [Array2<f64>; 2],
) -> Result<[Array2<f64>; 2]> {
    let rows = problem.search_rows(POOL_ROWS);
    let mut source = Model::new(x, rows, &lexicon.sources(), source_map)?;
    let mut target = Model::new(y, rows, &lexicon.targets(), target_map)?;

    // Relative to the map, a step shrinks as 1/d, so this keeps its size at any dimension.
    let rate = problem.rate() * source.map.ncols() as f64 / RATE_DIM;
    // Old negatives flatter a map, so only the losses after a new search are compared.
    let maps = |source: &Model, target: &Model| (source.map.clone(), target.map.clone());
    let mut best = Best::new(maps(&source, &target));
    problem.iterate("contrastive", source.rows.nrows(), problem.steps(STEPS), |step| {
        let searched = (step % STEPS_PER_SEARCH == 0).then(|| maps(&source, &target));
        let step_size = rate * DECAY.powi(step as i32) / lexicon.pairs.len() as f64;
        let loss =
            score_and_descend(&mut source, &mut target, searched.is_some(), Some(step_size))?;
        if let Some(maps) = searched {
            best.offer(-loss, maps);
        }
        Ok(Outcome { objective: loss, is_done: false })
    })?;
    let last_loss = score_and_descend(&mut source, &mut target, true, None)?;
    best.offer(-last_loss, (source.map, target.map));
    problem.record_kept(-best.score);
    Ok(best.map.into())
}

/// The mean loss of the maps as they are given. With a step size, it then moves them.
fn score_and_descend(
    source: &mut Model,
    target: &mut Model,
    finds_negatives: bool,
    step_size: Option<f64>,
) -> Result<f64> {
    let (source_images, target_images) = (source.images()?, target.images()?);
    if finds_negatives {
        source.find_negatives(&source_images, &target_images)?;
        target.find_negatives(&target_images, &source_images)?;
    }
    let source_negatives = source.negatives(&source_images, &target_images, &target.members)?;
    let target_negatives = target.negatives(&target_images, &source_images, &source.members)?;

    let (mut source_terms, mut target_terms) =
        (Terms::new(&source_images), Terms::new(&target_images));

    let mut loss = 0.0;
    for (pair, (from, to)) in source_negatives.iter().zip(&target_negatives).enumerate() {
        let (i, j) = (source.members[pair], target.members[pair]);
        let score = SHARPNESS * dot(source_images.row(i), target_images.row(j));
        let total = score.exp() + from.total + to.total;
        loss += f64::from(total.ln() - score);
        let attraction = score.exp() / total - 1.0;
        source_terms.add_pair((i, j), attraction, (from, to), total, &target_images);
        target_terms.add_pair((j, i), attraction, (to, from), total, &source_images);
    }
    if let Some(step_size) = step_size {
        source.descend(&source_images, &source_terms, step_size)?;
        target.descend(&target_images, &target_terms, step_size)?;
    }
    Ok(loss / source.members.len() as f64)
}

/// One side: its rows, its map, and its half of each pair.
struct Model {
    /// The first rows, and any later ones that the dictionary has.
    rows: Array2<f32>,
    map: Array2<f64>,
    /// Each pair's row.
    members: Vec<usize>,
    /// For each pair, the other side's rows that are nearest to this side's.
    nearest: Neighbors,
}

/// A side's mapped rows, scaled to length 1.
struct Images {
    units: Array2<f32>,
    inverse_lengths: Vec<f32>,
}

impl Images {
    fn row(&self, row: usize) -> &[f32] {
        &flat(&self.units)[row * self.units.ncols()..][..self.units.ncols()]
    }
}

/// One pair's negatives on the other side.
struct Negatives {
    /// Each negative's row and e^s.
    weights: Vec<(usize, f32)>,
    total: f32,
    /// Σ e^s times the negative's image.
    direction: Vec<f32>,
}

/// The loss's gradient with respect to each image, as a list of weighted vectors.
struct Terms<'a>(Vec<Vec<(f32, &'a [f32])>>);

impl<'a> Terms<'a> {
    fn new(images: &Images) -> Self {
        Self(vec![Vec::new(); images.units.nrows()])
    }

    fn add_pair(
        &mut self,
        (own, partner): (usize, usize),
        attraction: f32,
        (own_negatives, partner_negatives): (&'a Negatives, &Negatives),
        total: f32,
        other_side: &'a Images,
    ) {
        let partner = other_side.row(partner);
        self.0[own].extend([(attraction, partner), (total.recip(), &own_negatives.direction)]);
        partner_negatives
            .weights
            .iter()
            .for_each(|&(row, weight)| self.0[row].push((weight / total, partner)));
    }
}

impl Model {
    fn new(side: &Side, pool_rows: usize, members: &[usize], map: Array2<f64>) -> Result<Self> {
        let pool = 0..pool_rows.min(side.len());
        let (rows, places) = distinct(&members.iter().copied().chain(pool).collect::<Vec<_>>());
        Ok(Self {
            rows: side.rows(&rows)?,
            map,
            members: places[..members.len()].to_vec(),
            nearest: Vec::new(),
        })
    }

    fn images(&self) -> Result<Images> {
        let mut units = par_product(&self.rows, &narrow(&self.map))?;
        let dim = units.ncols();
        let inverse_lengths =
            parallel::map(flat_mut(&mut units).chunks_mut(TILE_ROWS * dim), |tile| {
                let lengths = tile.chunks_exact(dim).map(|row| dot(row, row).sqrt().max(1e-12));
                let inverse_lengths: Vec<_> = lengths.map(f32::recip).collect();
                unit(tile, dim);
                Ok(inverse_lengths)
            })?;
        Ok(Images { units, inverse_lengths: inverse_lengths.concat() })
    }

    fn find_negatives(&mut self, own: &Images, other: &Images) -> Result<()> {
        let (queries, index) = (gather(&own.units, &self.members), Index::new(other.units.view())?);
        self.nearest = index.search().hinted(&self.nearest).top(&queries, NEGATIVES + 1)?;
        Ok(())
    }

    fn negatives(
        &self,
        own: &Images,
        other: &Images,
        partners: &[usize],
    ) -> Result<Vec<Negatives>> {
        parallel::map(
            self.members.iter().zip(partners).zip(&self.nearest),
            |((&member, &partner), nearest)| {
                let mut direction = vec![0.0; other.units.ncols()];
                let negatives = nearest.iter().map(|one| one.row).filter(|&row| row != partner);
                let mut weights: Vec<_> = negatives.take(NEGATIVES).map(|row| (row, 0.0)).collect();
                for index in 0..weights.len() {
                    // The negatives lie all over memory. Asking ahead makes a step 11% faster.
                    if let Some(&(later, _)) = weights.get(index + 2) {
                        prefetch(other.row(later));
                    }
                    let negative = other.row(weights[index].0);
                    weights[index].1 = (SHARPNESS * dot(own.row(member), negative)).exp();
                    add_scaled(&mut direction, weights[index].1, negative);
                }
                Ok(Negatives {
                    total: weights.iter().map(|(_, weight)| weight).sum(),
                    weights,
                    direction,
                })
            },
        )
    }

    fn descend(&mut self, images: &Images, terms: &Terms, step_size: f64) -> Result<()> {
        let dim = images.units.ncols();
        let tiles = self
            .rows
            .axis_chunks_iter(Axis(0), TILE_ROWS)
            .zip(terms.0.chunks(TILE_ROWS))
            .enumerate();
        parallel::ordered(
            tiles,
            |(tile, (rows, terms))| {
                let mut gradients = Array2::zeros((rows.nrows(), dim));
                for (index, (gradient, terms)) in
                    flat_mut(&mut gradients).chunks_exact_mut(dim).zip(terms).enumerate()
                {
                    let row = tile * TILE_ROWS + index;
                    let factor = images.inverse_lengths[row];
                    terms.iter().for_each(|&(weight, vector)| {
                        add_scaled(gradient, weight * factor, vector)
                    });
                    // Scaling to length 1 undoes any move along the image itself.
                    add_scaled(gradient, -dot(gradient, images.row(row)), images.row(row));
                }
                Ok(product(&rows.t(), &gradients))
            },
            |gradient| {
                self.map.zip_mut_with(&gradient, |value, &slope| {
                    *value -= step_size * f64::from(slope)
                });
                Ok(())
            },
        )
    }
}
