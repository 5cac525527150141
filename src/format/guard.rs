//! Knows every file that a run reads and writes, so that none is lost unasked.

use std::{
    collections::HashMap,
    fs, io,
    path::{Path, PathBuf},
};

use super::{
    AtomicFile, Format, Input, Output, WriteOptions,
    io::paths::{Identity, follow_links},
    sidecar::sidecar_places,
};
use crate::{Error, Result, display, error::require, sys};

/// The files of one run. Outputs are created through it, and it refuses any that would replace
/// an input, an input's word list, or another output.
#[derive(Debug, Default)]
pub struct Guard {
    /// What each file is to the run, in words.
    taken: HashMap<Identity, String>,
}

impl Guard {
    /// Starts with the files that the run reads. A missing one is refused now, before any work.
    pub fn reading(inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self> {
        let mut guard = Self::default();
        let mut reads_standard_input = false;
        for input in inputs {
            let input = input.as_ref();
            let name = display::path(input);
            if input == "-" {
                require!(
                    !reads_standard_input,
                    Error::content("standard input", "it can be read only once")
                );
                reads_standard_input = true;
            } else if fs::metadata(input).map_err(Error::io(&name))?.is_dir() {
                return Err(Error::content(name, "this is a folder; name the files in it"));
            }
            let Some(file) = regular_file(input) else { continue };
            let name = display::path(&file);
            for sidecar in sidecar_places(&file).into_iter().filter(|sidecar| sidecar.exists()) {
                let role = format!("{}, the words of {name}", display::path(&sidecar));
                guard.taken.entry(Identity::of(&sidecar)).or_insert(role);
            }
            guard.taken.insert(Identity::of(&file), format!("the input {name}"));
        }
        Ok(guard)
    }

    /// Starts a file that holds no embeddings, such as a transform or a report.
    pub fn file(&mut self, path: &Path) -> Result<AtomicFile> {
        self.claim(path)?;
        AtomicFile::create(path)
    }

    /// Starts a file of embeddings. `fallback` is the format for an unknown extension.
    pub fn output(
        &mut self,
        path: &Path,
        options: &WriteOptions,
        fallback: Format,
    ) -> Result<Output> {
        self.claim(path)?;
        let output = Output::create(path, options, fallback)?;
        for sidecar in &output.sidecars {
            self.claim(sidecar)?;
        }
        Ok(output)
    }

    /// Starts the file for `input`'s rows, which may be `input` itself if nothing is lost that way.
    pub fn output_of(
        &mut self,
        input: &Input,
        path: &Path,
        options: &WriteOptions,
    ) -> Result<Output> {
        let is_in_place = self.check(path).is_err();
        self.allow_in_place(input, path)?;
        let output = self.output(path, options, input.format)?;
        if is_in_place
            && input.table.as_ref().is_some_and(|table| !table.travels_to(output.format()))
        {
            let cause =
                "replacing it in another format would lose its columns\n  write to another file";
            return Err(Error::content(display::path(path), cause));
        }
        Ok(output)
    }

    /// Lets `output` replace `input` if they are one file, and with it the word list that was
    /// read. That is refused if the file holds more than was read.
    fn allow_in_place(&mut self, input: &Input, output: &Path) -> Result<()> {
        let file = regular_file(&input.path).map(|file| Identity::of(&file));
        let Some(file) = file.filter(|file| *file == Identity::of(output)) else { return Ok(()) };
        if let Some(unread) = &input.unread {
            let cause = format!("replacing it would lose {unread}\n  write to another file");
            return Err(Error::content(display::path(output), cause));
        }
        self.taken.remove(&file);
        if let Some(words) = input.words_path.as_deref().map(Identity::of)
            && sidecar_places(output).iter().any(|sidecar| Identity::of(sidecar) == words)
        {
            self.taken.remove(&words);
        }
        Ok(())
    }

    /// Refuses `path` now, for an output that is started only when its turn comes.
    pub fn check(&self, path: &Path) -> Result<()> {
        match self.taken.get(&Identity::of(path)) {
            None => Ok(()),
            Some(role) => {
                Err(Error::WouldReplace { output: display::path(path), other: role.clone() })
            }
        }
    }

    /// Reserves a path that the run will write or remove.
    pub fn claim(&mut self, path: &Path) -> Result<()> {
        self.check(path)?;
        // Any number of outputs may go to /dev/null.
        if path != "/dev/null" {
            self.taken.insert(Identity::of(path), format!("the output {}", display::path(path)));
        }
        Ok(())
    }
}

/// The file on disk that an input is, also behind a redirected standard input.
fn regular_file(input: &Path) -> Option<PathBuf> {
    let file =
        if input == "-" { follow_links(&sys::descriptor_path(&io::stdin())) } else { input.into() };
    file.is_file().then_some(file)
}
