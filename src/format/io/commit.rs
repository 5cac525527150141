//! Files that belong together take their names together.

use std::{
    collections::BTreeSet,
    fs::{self, File, TryLockError},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use super::{
    atomic::{AtomicFile, Sealed, UNFINISHED},
    paths::{Identity, folder_of, follow_links},
};
use crate::{Error, Result, display, parallel::lock, sys};

/// A commit takes milliseconds, or seconds on a busy disk. Whoever locks a folder for longer is
/// another program.
const LOCK_PATIENCE: Duration = Duration::from_secs(60);

/// Files that are complete, and take their names when committed.
#[derive(Debug, Default)]
#[must_use = "the files vanish unless they are committed"]
pub struct Written {
    /// The number of rows in them.
    pub rows: usize,
    /// A word list comes before its matrix, which would read as bare without it.
    files: Vec<AtomicFile>,
    stale: Vec<PathBuf>,
}

impl From<AtomicFile> for Written {
    fn from(file: AtomicFile) -> Self {
        Self { files: vec![file], ..Self::default() }
    }
}

impl AtomicFile {
    /// Gives the file its name.
    pub fn commit(self) -> Result<()> {
        Written::from(self).commit()
    }
}

impl Written {
    /// Adds files to be committed together with these.
    pub fn add(&mut self, other: impl Into<Self>) {
        let other = other.into();
        self.rows += other.rows;
        self.files.extend(other.files);
        self.stale.extend(other.stale);
    }

    /// Removes an outdated file, if it exists, when these are committed.
    pub fn remove(&mut self, stale: PathBuf) {
        self.stale.push(stale);
    }

    /// Gives the files their names. On an error, the old files keep theirs.
    pub fn commit(self) -> Result<()> {
        let mut files = Vec::new();
        for file in self.files {
            files.extend(file.seal()?);
        }
        match (&files[..], &self.stale[..]) {
            ([file], []) => {
                fs::rename(&file.temporary.0, &file.target).map_err(Error::io(&file.name))
            }
            _ => exchange(&files, &self.stale),
        }
    }
}

/// Moves all old files aside before any new one appears, so that no kill leaves a mixed set.
fn exchange(files: &[Sealed], stale: &[PathBuf]) -> Result<()> {
    let old: Vec<_> = files.iter().rev().map(|file| &file.target).chain(stale).collect();
    let folders: BTreeSet<_> =
        old.iter().filter_map(|path| folder_of(path).canonicalize().ok()).collect();
    let _locks: Vec<_> = folders.iter().map(|folder| lock_folder(folder, File::try_lock)).collect();
    let _no_signals = lock(&UNFINISHED);

    let mut renames = Vec::new();
    for (index, path) in old.into_iter().enumerate() {
        if path.is_file() || path.is_symlink() {
            let aside = format!(".specnorm-old-{}-{index}", std::process::id());
            renames.push((path.clone(), path.with_file_name(aside), display::path(path)));
        }
    }
    let replaced = renames.len();
    for Sealed { name, temporary, target } in files {
        renames.push((temporary.0.clone(), target.clone(), name.clone()));
    }
    for (done, (from, to, name)) in renames.iter().enumerate() {
        if let Err(cause) = fs::rename(from, to) {
            for (from, to, _) in renames[..done].iter().rev() {
                let _ = fs::rename(to, from);
            }
            return Err(Error::io(name)(cause));
        }
    }
    for (_, aside, _) in &renames[..replaced] {
        let _ = fs::remove_file(aside);
    }
    Ok(())
}

/// Holds off commits beside `path` until the result is dropped, so that a set is opened whole.
pub(crate) fn hold_commits(path: &Path) -> Option<File> {
    lock_folder(folder_of(&follow_links(path)), File::try_lock_shared)
}

/// `None` where the file system has no locks.
fn lock_folder(folder: &Path, try_lock: fn(&File) -> Result<(), TryLockError>) -> Option<File> {
    let is_inherited =
        || sys::inherited_files().any(|file| Identity::of(&file) == Identity::of(folder));
    let file = File::open(folder).ok()?;
    let started = Instant::now();
    loop {
        match try_lock(&file) {
            Ok(()) => return Some(file),
            // Under `flock FOLDER specnorm …`, the lock is already this run's own.
            Err(TryLockError::WouldBlock)
                if started.elapsed() < LOCK_PATIENCE && !is_inherited() =>
            {
                std::thread::sleep(Duration::from_millis(1));
            }
            Err(_) => return None,
        }
    }
}
