//! Fits stages by making passes over the rows. All fusion and threading of stages is here.
//!
//! A fitted step is not applied at once. It waits for the next pass, which applies it to each
//! block and gathers the next moments while the block is in cache. The first pass runs while
//! the input is parsed, and the last steps run while the output is formatted.

use ndarray::ArrayRef2;
use twox_hash::XxHash3_64;

use super::{Fitted, Stage, Store, center, geomedian, pca_removal, specnorm, ssv, ssvz};
use crate::{
    Batches, Embeddings, Progress, Result, Transform,
    error::require,
    moments::{BlockMoments, Detail, Moments},
    pull::Pull,
    transform::{Step, apply_steps},
};

/// Fits `stages` to `input`. Returns the rows too, and the steps still to apply to them.
pub(super) fn fit<'a>(
    stages: &[Stage],
    keep_basis: bool,
    input: Batches<'a>,
    store: Store,
    progress: &'a dyn Progress,
) -> Result<(Fitted, Store, Transform)> {
    let dim = input.shape().dim;
    let rotating = stages.iter().rposition(|stage| matches!(stage, Stage::SpecNorm { .. }));
    let mut driver = Driver {
        input: Some(input),
        store,
        pending: Vec::new(),
        known: None,
        task: String::new(),
        fitted: Fitted::nothing(dim),
        progress,
    };
    for (index, &stage) in stages.iter().enumerate() {
        // Centring does not change the scatter, so its pass also serves the stage after it.
        let next = stages.get(index + 1).filter(|_| stage == Stage::Center);
        let detail = stage.needs().max(next.and_then(|next| next.needs()));
        driver.task = format!("stage {}/{}", index + 1, stages.len());
        match detail {
            Some(detail) => {
                driver.fit_stage(stage, detail, !keep_basis && rotating == Some(index))?
            }
            None => driver.push([Step::Unit]),
        }
    }
    Ok((driver.fitted, driver.store, Transform::identity(dim).with(driver.pending)))
}

struct Driver<'a> {
    /// The rows until the first pass has moved them to the store.
    input: Option<Batches<'a>>,
    store: Store,
    pending: Vec<Step>,
    /// The moments of the rows after the pending steps, if they are known without a pass.
    known: Option<(Moments, Detail)>,
    fitted: Fitted,
    /// What the progress bar calls the current stage.
    task: String,
    progress: &'a dyn Progress,
}

impl Driver<'_> {
    fn fit_stage(&mut self, stage: Stage, detail: Detail, rotate: bool) -> Result<()> {
        let mut moments = self.moments(detail)?;
        if matches!(stage, Stage::Center | Stage::PcaRemoval { .. }) {
            self.push([center::fit(&moments)?]);
            self.fitted.noise.follow(moments.energy, moments.centered_energy(), 1.0);
            moments = moments.centered();
        }
        let noise = &mut self.fitted.noise;
        match stage {
            Stage::Center | Stage::Unit => self.known = Some((moments, detail)),
            Stage::PcaRemoval { k } => {
                let step = pca_removal::fit(moments, k, noise)?;
                self.push([step]);
            }
            Stage::SameSingularValues => {
                let step = ssv::fit(moments, noise)?;
                self.push([step]);
            }
            Stage::TopSingularValues { k } => {
                let steps = ssvz::fit(moments, k, noise)?;
                self.push(steps);
            }
            Stage::SpecNorm { beta } => {
                let (step, capped) = specnorm::fit(moments, beta, rotate, noise)?;
                self.fitted.capped.push(capped);
                self.push(step);
            }
            Stage::GeoMedian { tolerance } => {
                noise.follow(moments.energy, moments.centered_energy(), 1.0);
                let steps = geomedian::fit(&moments, tolerance, self.progress, |point| {
                    let mut pull = Pull::new(point.len());
                    self.pass(|block| Ok(Pull::of(block, point)), |part| pull.add(part))?;
                    Ok(pull)
                })?;
                self.push(steps);
            }
        }
        Ok(())
    }

    fn push(&mut self, steps: impl IntoIterator<Item = Step> + Clone) {
        self.known = None;
        self.pending.extend(steps.clone());
        self.fitted.transform.extend(steps);
    }

    fn moments(&mut self, detail: Detail) -> Result<Moments> {
        if let Some((moments, _)) = self.known.take().filter(|(_, known)| *known >= detail) {
            return Ok(moments);
        }
        let mut moments = Moments::new(self.store.shape().dim, detail);
        self.pass(|block| BlockMoments::of(block, detail), |part| moments.add(&part))?;
        require!(moments.rows > 0, "there are no rows to fit on");
        Ok(moments)
    }

    fn pass<U: Send>(
        &mut self,
        gather: impl Fn(&ArrayRef2<f32>) -> Result<U> + Sync,
        mut merge: impl FnMut(U) + Send,
    ) -> Result<()> {
        let (pending, progress) = (std::mem::take(&mut self.pending), self.progress);
        let catch_up = |block: &mut ArrayRef2<f32>| {
            if let Some(new_rows) = apply_steps(&pending, block) {
                block.assign(&new_rows);
            }
        };
        let Some(input) = self.input.take() else {
            progress.begin(&self.task, self.store.shape().rows);
            let gather = |block: &ArrayRef2<f32>| {
                progress.advance(block.nrows());
                gather(block)
            };
            return self.store.pass((!pending.is_empty()).then_some(catch_up), gather, |part| {
                merge(part);
                Ok(())
            });
        };
        input.tracked("reading", progress).consume(
            |_, mut block| {
                let fingerprint = fingerprint(&block);
                catch_up(&mut block.vectors);
                Ok((gather(&block.vectors)?, fingerprint, block))
            },
            |(part, fingerprint, block)| {
                merge(part);
                self.fitted.rows += block.rows();
                self.fitted.fingerprint = self.fitted.fingerprint.wrapping_add(fingerprint);
                self.store.push(block)
            },
        )
    }
}

/// A sum over rows, so that shards and their concatenation have the same fingerprint.
fn fingerprint(block: &Embeddings) -> u64 {
    block
        .each_row()
        .map(|row| XxHash3_64::oneshot(bytemuck::cast_slice(row)))
        .fold(0, u64::wrapping_add)
}
