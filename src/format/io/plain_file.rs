//! A file on disk, read in order or at any position. Every read fails once the file has been
//! written to, so that no result mixes two versions of it.

use std::{
    fs::{File, Metadata},
    io::{self, Read, Seek, SeekFrom},
    os::unix::fs::FileExt,
    sync::Arc,
};

use crate::{Error, Result};

pub(crate) struct PlainFile {
    pub name: String,
    pub file: File,
    /// As it was when the file was opened.
    pub metadata: Metadata,
}

impl PlainFile {
    pub fn size(&self) -> u64 {
        self.metadata.len()
    }

    /// Fills each buffer from its offset.
    pub fn read<'a>(&self, pieces: impl IntoIterator<Item = (&'a mut [u8], u64)>) -> Result<()> {
        let outcome = pieces
            .into_iter()
            .try_for_each(|(buffer, offset)| self.file.read_exact_at(buffer, offset));
        self.ensure_unchanged().and(outcome).map_err(Error::io(&self.name))
    }

    /// Called after a read, this vouches for the bytes that the read returned.
    fn ensure_unchanged(&self) -> io::Result<()> {
        let version = |metadata: &Metadata| (metadata.len(), metadata.modified().ok());
        if version(&self.file.metadata()?) != version(&self.metadata) {
            return Err(io::Error::other("the file changed while it was being read"));
        }
        Ok(())
    }

    /// Moves the file's own position ahead, and returns how far it got.
    pub fn seek_ahead(&self, count: u64) -> io::Result<u64> {
        let mut file = &self.file;
        let count = count.min(self.size().saturating_sub(file.stream_position()?));
        file.seek_relative(count as i64)?;
        Ok(count)
    }
}

/// Reads from the file's own position. It checks every read, since a reader may stop early.
pub(crate) struct FileStream(pub Arc<PlainFile>);

impl Read for FileStream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let outcome = (&self.0.file).read(buffer);
        self.0.ensure_unchanged().and(outcome)
    }
}

impl Seek for FileStream {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        (&self.0.file).seek(position)
    }
}
