//! An uncompressed file on disk, which any thread can read at any position.

use std::{
    fs::{File, Metadata},
    io::{self, Seek},
    os::unix::fs::FileExt,
};

use crate::{Error, Result};

pub(super) struct PlainFile {
    pub name: String,
    pub file: File,
    /// As it was when the file was opened.
    pub metadata: Metadata,
}

impl PlainFile {
    pub fn size(&self) -> u64 {
        self.metadata.len()
    }

    /// Fills each buffer from its offset. Fails if the file has been written to, so that no
    /// result mixes two versions of it.
    pub fn read<'a>(&self, pieces: impl IntoIterator<Item = (&'a mut [u8], u64)>) -> Result<()> {
        let outcome = pieces
            .into_iter()
            .try_for_each(|(buffer, offset)| self.file.read_exact_at(buffer, offset));
        let version = |metadata: &Metadata| (metadata.len(), metadata.modified().ok());
        if version(&self.file.metadata().map_err(Error::io(&self.name))?) != version(&self.metadata)
        {
            return Err(Error::content(&self.name, "the file changed while it was being read"));
        }
        outcome.map_err(Error::io(&self.name))
    }

    /// Moves the file's own position ahead, and returns how far it got.
    pub fn seek_ahead(&self, count: u64) -> io::Result<u64> {
        let mut file = &self.file;
        let count = count.min(self.size().saturating_sub(file.stream_position()?));
        file.seek_relative(count as i64)?;
        Ok(count)
    }
}
