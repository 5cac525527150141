//! A temporary file for what does not fit in memory. It has no name, so nothing is left of it.

use std::{
    fs::File,
    io,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    sync::{
        Arc, OnceLock,
        atomic::{AtomicU64, Ordering},
    },
};

use super::Arena;
use crate::{Error, Result, display};

pub(super) struct Spill {
    folder: PathBuf,
    /// Made at the first write.
    file: OnceLock<io::Result<File>>,
    /// Memory that takes the place of the file.
    arena: Option<Arc<Arena>>,
    size: AtomicU64,
}

impl Spill {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.into(), file: OnceLock::new(), arena: None, size: AtomicU64::new(0) }
    }

    pub fn in_arena(arena: Arc<Arena>) -> Self {
        Self { arena: Some(arena), ..Self::new(Path::new("")) }
    }

    /// Returns where the bytes start.
    pub fn append(&self, bytes: &[u8]) -> Result<u64> {
        let start = self.size.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        self.write(bytes, start).map(|()| start)
    }

    pub fn write(&self, bytes: &[u8], start: u64) -> Result<()> {
        if let Some(arena) = &self.arena {
            arena.write(bytes, start as usize);
            return Ok(());
        }
        self.with_file(|file| file.write_all_at(bytes, start))
    }

    pub fn read<T: bytemuck::Pod>(&self, count: usize, start: u64) -> Result<Vec<T>> {
        if let Some(arena) = &self.arena {
            return Ok(arena.read(count, start as usize));
        }
        let mut values = vec![T::zeroed(); count];
        self.with_file(|file| file.read_exact_at(bytemuck::cast_slice_mut(&mut values), start))?;
        Ok(values)
    }

    fn with_file(&self, work: impl FnOnce(&File) -> io::Result<()>) -> Result<()> {
        let file = self.file.get_or_init(|| tempfile::tempfile_in(&self.folder)).as_ref();
        let outcome = file.map_err(|error| error.kind().into()).and_then(work);
        outcome.map_err(|cause| Error::Spill { folder: display::path(&self.folder), cause })
    }
}
