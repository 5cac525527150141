//! Rows kept between passes: in memory while it lasts, then in a temporary file.
//!
//! Vectors are kept in blocks, the unit of every sum. A block is one batch, unless a long payload
//! made the reader cut it into several.

use std::{num::NonZeroUsize, ops::Range, sync::Arc};

use bytemuck::cast_slice;
use ndarray::{Array2, Axis, s};

use super::{
    Arena, BATCH_ROWS, Batches, Job, Jobs, Resources, Shape, batches::covering, spill::Spill,
};
use crate::{Embeddings, Result, linalg::rows::flat, parallel, space::Payload};

/// A clone shares the rows.
#[derive(Clone)]
pub(crate) struct Store {
    shape: Shape,
    blocks: Vec<Block>,
    /// The bytes of memory that are left. `None` keeps nothing, for rows that are read only once.
    room: Option<usize>,
    spill: Arc<Spill>,
}

#[derive(Clone)]
struct Block {
    vectors: Held<Array2<f32>>,
    parts: Vec<Part>,
}

/// One batch of a block.
#[derive(Clone)]
struct Part {
    rows: Range<usize>,
    rows_in_file: usize,
    payload: Held<Payload>,
}

#[derive(Clone)]
enum Held<T> {
    InMemory(Arc<T>),
    /// The offset in the spill file, and the number of values or bytes there.
    Spilled(u64, usize),
}

enum Vectors<T> {
    Mapped(T),
    /// Of a batch that may be only a part of its block.
    Short(Array2<f32>),
}

impl Store {
    pub fn new(shape: Shape, room: Option<usize>, resources: &Resources) -> Self {
        let spill = Arc::new(Spill::new(&resources.spill_dir));
        Self { shape: Shape { rows: Some(0), ..shape }, blocks: Vec::new(), room, spill }
    }

    /// Keeps bare rows in an arena that has room for all of them.
    pub fn in_arena(shape: Shape, arena: Arc<Arena>) -> Self {
        Self {
            spill: Arc::new(Spill::in_arena(arena)),
            ..Self::new(shape, Some(0), &Resources::default())
        }
    }

    /// Keeps a stream as it is, in one of `shares` equal parts of the memory.
    pub fn of(input: Batches, shares: usize, resources: &Resources) -> Result<Self> {
        let room = resources.room_for_rows(input.shape)? / shares;
        let mut store = Self::new(input.shape, Some(room), resources);
        let input = input.reborrow().tracked("reading", resources.progress);
        store.load(input, |vectors, _| Ok((vectors, ())), |()| ())?;
        Ok(store)
    }

    pub fn rows(&self) -> usize {
        self.shape.rows.unwrap_or(0)
    }

    /// The first pass. `work` maps each block's vectors, with its index, in parallel, and `merge` gets what else
    /// it found, in order.
    pub fn load<U: Send>(
        &mut self,
        input: Batches,
        work: impl Fn(Array2<f32>, usize) -> Result<(Array2<f32>, U)> + Sync,
        mut merge: impl FnMut(U) + Send,
    ) -> Result<()> {
        let dim = input.shape.dim;
        // The index and the rows so far of a block that comes in short batches.
        let mut open: Option<(usize, Array2<f32>)> = None;
        let mut parts = Vec::new();
        let mut keep = |store: &mut Self, (vectors, found), parts| {
            merge(found);
            store.push(vectors, parts)
        };
        let jobs = input.jobs.scan(0, |blocks, job| {
            *blocks += usize::from(!job.continues);
            Some((*blocks - 1, job))
        });
        parallel::ordered(
            jobs,
            |(index, job)| {
                let Embeddings { vectors, payload } = (job.run)()?;
                let rows = vectors.nrows();
                let vectors = match job.rows {
                    BATCH_ROWS => Vectors::Mapped(work(vectors, index)?),
                    _ => Vectors::Short(vectors),
                };
                Ok((index, job.rows, rows, payload, vectors))
            },
            |(index, rows_in_file, rows, payload, vectors)| {
                if let Some((index, block)) = open.take_if(|(open, _)| *open != index) {
                    keep(self, work(block, index)?, std::mem::take(&mut parts))?;
                }
                let start = open.as_ref().map_or(0, |(_, block)| block.nrows());
                if self.room.is_some() {
                    parts.push(Part {
                        rows: start..start + rows,
                        rows_in_file,
                        payload: self.hold(payload)?,
                    });
                }
                match vectors {
                    Vectors::Mapped(done) => keep(self, done, std::mem::take(&mut parts))?,
                    Vectors::Short(vectors) => {
                        let (_, block) = open.get_or_insert((index, Array2::zeros((0, dim))));
                        block.append(Axis(0), vectors.view()).expect("one width");
                    }
                }
                Ok(())
            },
        )?;
        open.map_or(Ok(()), |(index, block)| keep(self, work(block, index)?, parts))
    }

    /// A later pass. `work` must not widen the rows, since spilled ones stay in their place.
    pub fn pass<U: Send>(
        &mut self,
        changes_rows: bool,
        work: impl Fn(Array2<f32>, usize) -> Result<(Array2<f32>, U)> + Sync,
        mut merge: impl FnMut(U) + Send,
    ) -> Result<()> {
        assert!(self.room.is_some(), "a second pass needs the rows");
        let (dim, spill) = (self.shape.dim, &self.spill);
        let visit = |(index, Block { vectors: held, .. }): (usize, &mut Block)| {
            let old = std::mem::replace(held, Held::Spilled(0, 0));
            let start = if let Held::Spilled(start, _) = old { Some(start) } else { None };
            let (vectors, found) = work(old.into_vectors(dim, spill)?, index)?;
            let new_dim = vectors.ncols();
            if let Some(start) = start.filter(|_| changes_rows) {
                spill.write(cast_slice(flat(&vectors)), start)?;
            }
            *held = match start {
                Some(start) => Held::Spilled(start, vectors.len()),
                None => Held::InMemory(Arc::new(vectors)),
            };
            Ok((new_dim, found))
        };
        parallel::ordered(self.blocks.iter_mut().enumerate(), visit, |(new_dim, found)| {
            self.shape.dim = new_dim;
            merge(found);
            Ok(())
        })
    }

    /// Claims memory for `size` bytes, and for the eighth by which an allocator may round up.
    fn has_room(&mut self, size: usize) -> bool {
        let left = self.room.and_then(|room| room.checked_sub(size + size / 8));
        self.room = left.or(self.room);
        left.is_some()
    }

    fn hold(&mut self, payload: Payload) -> Result<Held<Payload>> {
        // A payload grew by doubling, which leaves as much again in holes.
        if self.has_room(2 * payload.memory()) {
            return Ok(Held::InMemory(Arc::new(payload)));
        }
        let bytes = payload.to_bytes();
        Ok(Held::Spilled(self.spill.append(&bytes)?, bytes.len()))
    }

    fn push(&mut self, vectors: Array2<f32>, parts: Vec<Part>) -> Result<()> {
        self.shape.rows = Some(self.rows() + vectors.nrows());
        self.shape.dim = vectors.ncols();
        if self.room.is_some() {
            let bytes = cast_slice(flat(&vectors));
            let vectors = match self.has_room(bytes.len()) {
                true => Held::InMemory(Arc::new(vectors)),
                false => Held::Spilled(self.spill.append(bytes)?, vectors.len()),
            };
            self.blocks.push(Block { vectors, parts });
        }
        Ok(())
    }

    /// A copy of the rows, as a stream that can be read again.
    pub fn batches<'a>(&self) -> Batches<'a> {
        let store = self.clone();
        self.clone().into_batches().with_restart(move || store.clone().into_batches().jobs)
    }

    /// The rows, as a stream that frees them as it goes.
    pub fn into_batches<'a>(self) -> Batches<'a> {
        let Self { shape, blocks, spill, .. } = self;
        let jobs_of = move |Block { vectors, parts }| -> Vec<Job<'a>> {
            let job = |(Part { rows, rows_in_file, payload }, held): (Part, Held<Array2<f32>>)| {
                let (spill, continues) = (Arc::clone(&spill), rows.start > 0);
                let run = move || {
                    let mut vectors = held.into_vectors(shape.dim, &spill)?;
                    if rows.len() < vectors.nrows() {
                        vectors = vectors.slice(s![rows, ..]).to_owned();
                    }
                    let payload = match payload {
                        Held::InMemory(payload) => Arc::unwrap_or_clone(payload),
                        Held::Spilled(start, size) => {
                            Payload::from_bytes(&spill.read(size, start)?)
                        }
                    };
                    Ok(Embeddings { vectors, payload })
                };
                Job { continues, ..Job::new(rows_in_file, run) }
            };
            parts.into_iter().zip(std::iter::repeat(vectors)).map(job).collect()
        };
        Batches::new(shape, blocks.into_iter().flat_map(jobs_of))
    }
}

impl Held<Array2<f32>> {
    fn into_vectors(self, dim: usize, spill: &Spill) -> Result<Array2<f32>> {
        Ok(match self {
            Self::InMemory(vectors) => Arc::unwrap_or_clone(vectors),
            Self::Spilled(start, count) => {
                Embeddings::from_values(Payload::default(), spill.read(count, start)?, dim).vectors
            }
        })
    }
}

impl<'a> Batches<'a> {
    /// At least the first `head` rows, and then all rows. What cannot be read again is stored, in
    /// one of `shares` equal parts of the memory.
    #[expect(clippy::map_identity, reason = "it shortens each job's lifetime")]
    pub(crate) fn twice(
        mut self,
        head: Option<NonZeroUsize>,
        shares: usize,
        resources: &Resources,
    ) -> Result<(Self, Self)> {
        if let Some(again) = self.again() {
            return Ok((again, self));
        }
        let shape = self.shape;
        let jobs = covering(&mut self.jobs, head.map_or(usize::MAX, NonZeroUsize::get));
        let store =
            Store::of(Batches::new(shape, jobs.map(|job| -> Job { job })), shares, resources)?;
        let first = Self::new(shape, store.batches().jobs);
        let stored: Jobs<'a> = store.into_batches().jobs;
        Ok((first, Self::new(shape, stored.chain(self.jobs))))
    }
}
