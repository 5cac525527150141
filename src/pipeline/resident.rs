//! Blocks of rows packed into large slabs of memory.
//!
//! An allocator would round every block up, by as much as an eighth. Slabs waste nothing, lie on
//! huge pages, and go back to the system as soon as their last block has been read.

use std::{ops::Range, sync::Arc};

use bytemuck::{cast_slice, cast_slice_mut};
use memmap2::MmapMut;
use ndarray::ArrayViewMut2;

use crate::{
    Embeddings, Vocab,
    batches::Job,
    linalg::rows::{flat, prefer_huge_pages},
};

const SLAB_BYTES: usize = 64 << 20;

pub(super) struct Resident {
    slabs: Vec<Slab>,
    /// The bytes that further blocks may take.
    room: usize,
    memory: usize,
}

struct Slab {
    bytes: MmapMut,
    dim: usize,
    blocks: Vec<Block>,
}

struct Block {
    place: Range<usize>,
    rows: usize,
    words: Option<Vocab>,
}

impl Resident {
    pub fn new(room: usize) -> Self {
        Self { slabs: Vec::new(), room, memory: 0 }
    }

    /// The bytes that the blocks take.
    pub fn memory(&self) -> usize {
        self.memory
    }

    /// Keeps a copy of the block. Once one has not fitted, no later one does.
    pub fn try_push(&mut self, block: &Embeddings) -> bool {
        let values: &[u8] = cast_slice(flat(&block.vectors));
        let words = block.words.clone();
        let memory = values.len() + words.as_ref().map_or(0, Vocab::memory);
        let has_room = memory <= self.room;
        let Some(slab) = has_room.then(|| self.slab_for(values.len(), block.dim())).flatten()
        else {
            self.room = 0;
            return false;
        };
        let place = slab.used()..slab.used() + values.len();
        slab.bytes[place.clone()].copy_from_slice(values);
        slab.blocks.push(Block { place, rows: block.rows(), words });
        self.room -= memory;
        self.memory += memory;
        true
    }

    /// A slab with `size` free bytes, unless the system has no more memory.
    fn slab_for(&mut self, size: usize, dim: usize) -> Option<&mut Slab> {
        if self.slabs.last().is_none_or(|slab| slab.used() + size > slab.bytes.len()) {
            let blocks = (SLAB_BYTES.min(self.room) / size).max(1);
            let mut bytes = MmapMut::map_anon(blocks * size).ok()?;
            prefer_huge_pages(&mut bytes);
            self.slabs.push(Slab { bytes, dim, blocks: Vec::new() });
        }
        self.slabs.last_mut()
    }

    pub fn blocks_mut(&mut self) -> Vec<ArrayViewMut2<'_, f32>> {
        let mut views = Vec::new();
        for Slab { bytes, dim, blocks } in &mut self.slabs {
            let mut rest: &mut [f32] = cast_slice_mut(bytes);
            views.extend(blocks.iter().map(|block| {
                let values = rest.split_off_mut(..block.rows * *dim).expect("blocks lie in order");
                ArrayViewMut2::from_shape((block.rows, *dim), values).expect("whole rows")
            }));
        }
        views
    }

    /// Copies of the blocks.
    pub fn jobs(&self) -> impl Iterator<Item = Job<'_>> {
        self.slabs.iter().flat_map(Slab::jobs)
    }

    /// The same, freeing each slab on the way.
    pub fn into_jobs<'a>(self) -> impl Iterator<Item = Job<'a>> {
        self.slabs.into_iter().flat_map(|slab| Slab::jobs(Arc::new(slab)))
    }
}

impl Slab {
    fn used(&self) -> usize {
        self.blocks.last().map_or(0, |block| block.place.end)
    }

    fn jobs<'a>(
        slab: impl std::ops::Deref<Target = Self> + Clone + Send + 'a,
    ) -> impl Iterator<Item = Job<'a>> {
        (0..slab.blocks.len()).map(move |index| {
            let slab = slab.clone();
            Job::new(slab.blocks[index].rows, move || {
                let Block { place, words, .. } = &slab.blocks[index];
                let values = cast_slice(&slab.bytes[place.clone()]).to_vec();
                Ok(Embeddings::from_values(words.clone(), values, slab.dim))
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_come_back_in_order_from_several_slabs_until_the_room_ends() {
        let block = |value, bytes| Embeddings::from_values(None, vec![value; bytes / 4], 4);
        let sizes = [SLAB_BYTES / 2, 16, SLAB_BYTES / 2, 32];
        let mut resident = Resident::new(SLAB_BYTES + 64);
        assert!(sizes.iter().zip(0..).all(|(&size, i)| resident.try_push(&block(i as f32, size))));
        assert!(!resident.try_push(&block(9.0, 32)) && !resident.try_push(&block(9.0, 16)));
        assert!(resident.slabs.len() > 1);

        resident.blocks_mut().iter_mut().for_each(|block| block[(0, 0)] += 0.5);
        let blocks = resident.into_jobs().map(|job| (job.run)().unwrap().vectors);
        let found: Vec<_> =
            blocks.map(|rows| (rows[(0, 0)], rows[(0, 1)], 4 * rows.len())).collect();
        let expected = sizes.iter().zip(0..).map(|(&size, i)| (i as f32 + 0.5, i as f32, size));
        assert_eq!(found, expected.collect::<Vec<_>>());
    }
}
