//! Blocks of rows kept between passes: in memory while it lasts, then in a temporary file.

use std::{fs::File, io, os::unix::fs::FileExt, path::PathBuf, sync::Arc};

use bytemuck::{cast_slice, cast_slice_mut};
use ndarray::{Array2, ArrayRef2};

use super::{Resources, resident::Resident};
use crate::{
    Batches, Embeddings, Error, Result, Shape,
    batches::Job,
    display,
    linalg::rows::{flat, flat_mut},
    parallel,
};

pub(crate) struct Store {
    dim: usize,
    has_words: bool,
    rows: usize,
    /// The first blocks, as many as there is room for.
    resident: Resident,
    spilled: Vec<Extent>,
    spill: Option<Arc<File>>,
    spill_dir: PathBuf,
    discards: bool,
}

/// Where a block lies in the spill file: its values, its words' lengths, then its words.
#[derive(Clone, Copy)]
struct Extent {
    start: u64,
    rows: usize,
    dim: usize,
    word_bytes: Option<usize>,
}

impl Store {
    /// An empty store that takes one of `shares` equal parts of the memory.
    pub fn new(shape: Shape, resources: &Resources, shares: usize) -> Result<Self> {
        let room = resources.room_for_rows(shape.dim)? / shares;
        Ok(Self {
            dim: shape.dim,
            has_words: shape.has_words,
            rows: 0,
            resident: Resident::new(room),
            spilled: Vec::new(),
            spill: None,
            spill_dir: resources.spill_dir.clone(),
            discards: false,
        })
    }

    /// A store that keeps nothing, for rows that no second pass will ask for.
    pub fn discarding(self) -> Self {
        Self { discards: true, ..self }
    }

    pub fn shape(&self) -> Shape {
        Shape { rows: Some(self.rows), dim: self.dim, has_words: self.has_words }
    }

    /// The bytes that the resident blocks take.
    pub fn memory(&self) -> usize {
        self.resident.memory()
    }

    pub fn push(&mut self, block: Embeddings) -> Result<()> {
        if self.discards {
            return Ok(());
        }
        self.rows += block.rows();
        if self.resident.try_push(&block) {
            return Ok(());
        }
        self.append_to_spill(&block).map_err(spill_error(&self.spill_dir))
    }

    fn append_to_spill(&mut self, block: &Embeddings) -> io::Result<()> {
        let file = match &self.spill {
            Some(file) => file,
            // It has no name, so it vanishes however the process ends.
            None => self.spill.insert(Arc::new(tempfile::tempfile_in(&self.spill_dir)?)),
        };
        let words = block.words().map(|words| {
            let lengths = words.iter().flat_map(|word| word.len().to_ne_bytes());
            lengths.chain(words.iter().flatten().copied()).collect::<Vec<u8>>()
        });
        let start = self.spilled.last().map_or(0, Extent::end);
        let word_bytes = words.as_ref().map(Vec::len);
        let extent = Extent { start, rows: block.rows(), dim: block.dim(), word_bytes };
        extent.write_vectors(file, &block.vectors)?;
        file.write_all_at(&words.unwrap_or_default(), extent.words_start())?;
        self.spilled.push(extent);
        Ok(())
    }

    /// One pass: `change` and then `gather` on every block in parallel, and `sink` in order.
    pub fn pass<U: Send>(
        &mut self,
        change: Option<impl Fn(&mut ArrayRef2<f32>) + Sync>,
        gather: impl Fn(&ArrayRef2<f32>) -> Result<U> + Sync,
        mut sink: impl FnMut(U) -> Result<()> + Send,
    ) -> Result<()> {
        let visit = |vectors: &mut ArrayRef2<f32>| {
            change.iter().for_each(|change| change(vectors));
            gather(vectors)
        };
        let resident = self.resident.blocks_mut().into_iter();
        parallel::ordered(resident, |mut block| visit(&mut block), &mut sink)?;
        let Some(file) = &self.spill else { return Ok(()) };
        let visit_spilled = |extent: &Extent| {
            let mut vectors = extent.read_vectors(file).map_err(spill_error(&self.spill_dir))?;
            let gathered = visit(&mut vectors)?;
            if change.is_some() {
                extent.write_vectors(file, &vectors).map_err(spill_error(&self.spill_dir))?;
            }
            Ok(gathered)
        };
        parallel::ordered(self.spilled.iter(), visit_spilled, sink)
    }

    /// A copy of the rows, as a stream.
    pub fn batches(&self) -> Batches<'_> {
        Batches::new(self.shape(), self.resident.jobs().chain(self.spilled_jobs()))
    }

    /// The rows, as a stream that frees them as it goes.
    pub fn into_batches<'a>(self) -> Batches<'a> {
        let (shape, spilled) = (self.shape(), self.spilled_jobs());
        Batches::new(shape, self.resident.into_jobs().chain(spilled))
    }

    fn spilled_jobs<'a>(&self) -> impl Iterator<Item = Job<'a>> + use<'a> {
        let (file, dir) = (self.spill.clone(), self.spill_dir.clone());
        self.spilled.clone().into_iter().filter_map(move |extent| {
            let (file, dir) = (file.clone()?, dir.clone());
            Some(Job::new(extent.rows, move || extent.read(&file).map_err(spill_error(&dir))))
        })
    }
}

impl Extent {
    fn words_start(&self) -> u64 {
        self.start + (self.rows * self.dim * size_of::<f32>()) as u64
    }

    fn end(&self) -> u64 {
        self.words_start() + self.word_bytes.unwrap_or(0) as u64
    }

    fn write_vectors(&self, file: &File, vectors: &Array2<f32>) -> io::Result<()> {
        file.write_all_at(cast_slice(flat(vectors)), self.start)
    }

    fn read_vectors(&self, file: &File) -> io::Result<Array2<f32>> {
        let mut vectors = Array2::zeros((self.rows, self.dim));
        file.read_exact_at(cast_slice_mut(flat_mut(&mut vectors)), self.start)?;
        Ok(vectors)
    }

    fn read(&self, file: &File) -> io::Result<Embeddings> {
        let mut bytes = vec![0; self.word_bytes.unwrap_or(0)];
        file.read_exact_at(&mut bytes, self.words_start())?;
        let words = self.word_bytes.map(|_| {
            let (lengths, mut rest) = bytes.split_at(self.rows * size_of::<usize>());
            let lengths = lengths.as_chunks().0.iter().map(|&bytes| usize::from_ne_bytes(bytes));
            lengths.filter_map(|length| rest.split_off(..length)).collect()
        });
        Ok(Embeddings { words, vectors: self.read_vectors(file)? })
    }
}

fn spill_error(dir: &std::path::Path) -> impl FnOnce(io::Error) -> Error {
    move |cause| {
        let advice = "choose another folder with --spill-dir, or raise --max-memory";
        let cause = io::Error::new(cause.kind(), format!("{cause}\n  {advice}"));
        Error::Io { file: format!("the spill file in {}", display::path(dir)), cause }
    }
}
