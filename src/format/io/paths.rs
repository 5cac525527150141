//! Which file a path leads to.

use std::{
    fs, io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use crate::sys;

/// As in Linux, a longer chain of symbolic links is taken for a loop.
const MAX_LINKS: usize = 40;

/// The path that symbolic links in the last component lead to, whether or not it exists.
pub(crate) fn follow_links(path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Ok(next) = fs::read_link(&path) else { break };
        path.pop();
        path.push(next);
    }
    path
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."))
}

/// What tells two paths to one file from paths to two.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) enum Identity {
    Existing { device: u64, inode: u64 },
    Future(PathBuf),
}

impl Identity {
    /// `-` is standard output.
    pub fn of(path: &Path) -> Self {
        let path = if path == "-" { &sys::descriptor_path(&io::stdout()) } else { path };
        if let Ok(file) = fs::metadata(path) {
            return Self::Existing { device: file.dev(), inode: file.ino() };
        }
        let path = follow_links(path);
        match (folder_of(&path).canonicalize(), path.file_name()) {
            (Ok(folder), Some(name)) => Self::Future(folder.join(name)),
            _ => Self::Future(path),
        }
    }
}
