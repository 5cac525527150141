//! A file that appears whole or not at all.

use std::{
    fs::{self, File, Metadata, OpenOptions, Permissions},
    io::{self, IsTerminal, Write},
    os::{
        fd::AsFd,
        unix::fs::{MetadataExt, PermissionsExt, fchown},
    },
    path::{Path, PathBuf},
    sync::Mutex,
};

use super::paths::{folder_of, follow_links};
use crate::{Error, Result, display, parallel::lock, sys};

/// The temporary files that have a name. Whoever holds the lock cannot be interrupted.
pub(crate) static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Removes every unfinished output, and runs `exit` while no other can start or finish.
/// For a program that has caught a signal.
pub fn abandon_unfinished_files(exit: impl FnOnce()) {
    let mut unfinished = lock(&UNFINISHED);
    for path in unfinished.drain(..) {
        let _ = fs::remove_file(path);
    }
    exit();
}

/// A file that takes its name when it is committed. Dropped before that, it leaves nothing.
/// Standard output, devices and pipes are written directly.
#[derive(Debug)]
pub struct AtomicFile {
    name: String,
    file: File,
    /// `None` if the file is written directly.
    target: Option<PathBuf>,
    /// Set only where the system has no unnamed files.
    temporary: Option<Temporary>,
    replaces: bool,
}

/// A complete, closed file that waits for its name.
pub(crate) struct Sealed {
    pub name: String,
    pub temporary: Temporary,
    pub target: PathBuf,
}

impl AtomicFile {
    /// Starts a file, which also proves that it can be written.
    pub fn create(path: &Path) -> Result<Self> {
        let name = if path == "-" { "standard output".into() } else { display::path(path) };
        Self::start(path, name.clone()).map_err(Error::io(name))
    }

    fn start(path: &Path, name: String) -> io::Result<Self> {
        if path == "-" {
            return Ok(Self::direct(name, io::stdout().as_fd().try_clone_to_owned()?.into()));
        }
        let absolute = std::path::absolute(path)?;
        let is_descriptor = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"]
            .iter()
            .any(|name| absolute.starts_with(name));
        let old = match OpenOptions::new().append(true).open(path) {
            Ok(file) if is_descriptor || !file.metadata()?.is_file() => {
                return Ok(Self::direct(name, file));
            }
            Ok(file) => Some(file.metadata()?),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };
        // A symbolic link stays, and the file behind it is replaced.
        let target = follow_links(&absolute);
        let folder = folder_of(&target);
        if !folder.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/") {
            return Err(io::Error::new(io::ErrorKind::NotFound, "its folder does not exist"));
        }
        let (file, temporary) = match sys::unnamed_file(folder) {
            Some(file) => (file, None),
            None => {
                let (file, temporary) = Temporary::make(folder, |path| File::create_new(path))?;
                (file, Some(temporary))
            }
        };
        if let Some(old) = &old {
            inherit(&file, old)?;
        }
        Ok(Self { name, file, target: Some(target), temporary, replaces: old.is_some() })
    }

    fn direct(name: String, file: File) -> Self {
        Self { name, file, target: None, temporary: None, replaces: false }
    }

    /// Appends bytes.
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).map_err(Error::io(&self.name))
    }

    /// Appends bytes and returns the file, ready to commit.
    pub fn with(mut self, bytes: &[u8]) -> Result<Self> {
        self.write(bytes).map(|()| self)
    }

    /// Refuses a terminal, which would take some of the bytes for commands.
    pub fn for_binary(self) -> Result<Self> {
        if self.is_terminal() {
            let cause = "this is a terminal, and the output is binary\n  name a file, or pipe it";
            return Err(Error::content(&self.name, cause));
        }
        Ok(self)
    }

    pub(crate) fn is_terminal(&self) -> bool {
        self.file.is_terminal()
    }

    /// Does everything that can fail for want of space, while the old file is still whole.
    pub(crate) fn seal(self) -> Result<Option<Sealed>> {
        let Self { name, file, target, temporary, replaces } = self;
        let Some(target) = target else { return Ok(None) };
        if replaces {
            file.sync_all().map_err(Error::io(&name))?;
        }
        let temporary = match temporary {
            Some(temporary) => temporary,
            None => {
                let link = |path: &Path| sys::give_name(&file, path);
                Temporary::make(folder_of(&target), link).map_err(Error::io(&name))?.1
            }
        };
        sys::close(file).map_err(Error::io(&name))?;
        Ok(Some(Sealed { name, temporary, target }))
    }

    /// Claims disk space for the next `size` bytes, which makes `L` from npy to npy 9% faster on ext4.
    pub(crate) fn reserve(&mut self, size: usize) {
        if self.target.is_some() {
            sys::reserve(&mut self.file, size);
        }
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// The folder that the file will be in, or `None` if it is written directly.
    pub(crate) fn folder(&self) -> Option<&Path> {
        self.target.as_deref().map(folder_of)
    }

    pub(crate) fn copy_from(&mut self, source: &mut File) -> Result<()> {
        io::copy(source, &mut self.file).map(drop).map_err(Error::io(&self.name))
    }
}

/// Gives a new file the old one's permissions and, as far as this user may, its group and owner.
fn inherit(file: &File, old: &Metadata) -> io::Result<()> {
    let _ = fchown(file, None, Some(old.gid()));
    let _ = fchown(file, Some(old.uid()), None);
    file.set_permissions(Permissions::from_mode(old.mode()))
}

/// A hidden name, whose file is removed on drop or on a signal.
#[derive(Debug)]
pub(crate) struct Temporary(pub PathBuf);

impl Temporary {
    /// Calls `create` on new names in `folder` until it finds one free.
    pub fn make<T>(
        folder: &Path,
        create: impl FnMut(&Path) -> io::Result<T>,
    ) -> io::Result<(T, Self)> {
        let mut unfinished = lock(&UNFINISHED);
        let mut builder = tempfile::Builder::new();
        let (made, path) = builder.prefix(".specnorm-").make_in(folder, create)?.keep()?;
        unfinished.push(path.clone());
        Ok((made, Self(path)))
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
        lock(&UNFINISHED).retain(|path| *path != self.0);
    }
}
