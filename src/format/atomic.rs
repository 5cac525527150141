//! Output that appears whole or not at all.

use std::{
    fs::{self, File, OpenOptions, Permissions},
    io::{self, Seek, Write},
    os::{fd::AsFd, unix::fs::PermissionsExt},
    path::{Path, PathBuf},
    sync::Mutex,
};

use crate::{Error, Result, display, parallel::lock};

/// The temporary files that are yet to be renamed.
static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Removes every unfinished output, and runs `exit` while no other can start or finish.
/// For a program that has caught a signal.
pub fn abandon_unfinished_files(exit: impl FnOnce()) {
    let mut unfinished = lock(&UNFINISHED);
    for path in unfinished.drain(..) {
        let _ = fs::remove_file(path);
    }
    exit();
}

/// A file that is written under a temporary name and renamed when committed. Dropped before
/// that, it leaves nothing. Standard output, devices and pipes are written directly.
#[derive(Debug)]
pub struct AtomicFile {
    name: String,
    file: File,
    rename: Option<Rename>,
}

#[derive(Debug)]
struct Rename {
    from: PathBuf,
    to: PathBuf,
    replaces: bool,
}

impl AtomicFile {
    /// Starts a file, which also proves that it can be written.
    pub fn create(path: &Path) -> Result<Self> {
        let name = if path == "-" { "standard output".into() } else { display::path(path) };
        let (file, rename) = start(path).map_err(Error::io(&name))?;
        Ok(Self { name, file, rename })
    }

    /// Appends bytes.
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).map_err(Error::io(&self.name))
    }

    /// Appends bytes and returns the file, ready to commit.
    pub fn with(mut self, bytes: &[u8]) -> Result<Self> {
        self.write(bytes).map(|()| self)
    }

    /// Gives the file its name.
    pub fn commit(self) -> Result<()> {
        Self::commit_all(vec![self], &[])
    }

    /// Gives several files their names and removes `stale` ones, with no signal in between.
    pub(super) fn commit_all(mut files: Vec<Self>, stale: &[PathBuf]) -> Result<()> {
        let mut unfinished = lock(&UNFINISHED);
        for file in &mut files {
            if let Some(Rename { from, to, .. }) = &file.rename {
                fs::rename(from, to).map_err(Error::io(&file.name))?;
                unfinished.retain(|path| path != from);
            }
            file.rename = None;
        }
        stale.iter().try_for_each(|path| match fs::remove_file(path) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                Err(Error::io(display::path(path))(error))
            }
            _ => Ok(()),
        })
    }

    /// Claims disk space for the next `size` bytes, which makes ext4 take them a fifth faster.
    /// A file that replaces another goes without: ext4 would then not flush it before the rename,
    /// and a power cut could lose both.
    pub(super) fn reserve(&mut self, size: usize) {
        #[cfg(target_os = "linux")]
        if self.rename.as_ref().is_some_and(|rename| !rename.replaces)
            && let Ok(end) = self.file.stream_position()
        {
            // Only a hint: a full disk shows in the write.
            let _ = rustix::fs::fallocate(
                &self.file,
                rustix::fs::FallocateFlags::KEEP_SIZE,
                end,
                size as u64,
            );
        }
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    /// The folder that the file will be in, or `None` if it is written directly.
    pub(super) fn folder(&self) -> Option<&Path> {
        self.rename.as_ref()?.from.parent()
    }

    pub(super) fn copy_from(&mut self, source: &mut File) -> Result<()> {
        io::copy(source, &mut self.file).map(drop).map_err(Error::io(&self.name))
    }
}

impl Drop for AtomicFile {
    fn drop(&mut self) {
        if let Some(Rename { from, .. }) = &self.rename {
            let _ = fs::remove_file(from);
            lock(&UNFINISHED).retain(|path| path != from);
        }
    }
}

fn start(path: &Path) -> io::Result<(File, Option<Rename>)> {
    if path == "-" {
        return Ok((io::stdout().as_fd().try_clone_to_owned()?.into(), None));
    }
    let mut permissions = None;
    let mut target = std::path::absolute(path)?;
    match OpenOptions::new().append(true).open(path) {
        Ok(existing) => {
            let metadata = existing.metadata()?;
            let is_descriptor = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"]
                .map(|name| target.starts_with(name));
            if !metadata.is_file() || is_descriptor.contains(&true) {
                return Ok((existing, None));
            }
            // A symbolic link stays, and the file behind it is replaced.
            (target, permissions) = (path.canonicalize()?, Some(metadata.permissions()));
        }
        Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
        Err(_) => {}
    }
    let names_a_folder = path.as_os_str().as_encoded_bytes().ends_with(b"/");
    let Some(folder) = target.parent().filter(|folder| folder.is_dir() && !names_a_folder) else {
        return Err(io::Error::new(io::ErrorKind::NotFound, "its folder does not exist"));
    };
    let mut unfinished = lock(&UNFINISHED);
    let mut builder = tempfile::Builder::new();
    builder.prefix(".specnorm-").suffix(".tmp").permissions(Permissions::from_mode(0o666));
    let temporary = builder.tempfile_in(folder)?;
    if let Some(permissions) = permissions.clone() {
        temporary.as_file().set_permissions(permissions)?;
    }
    let (file, from) = temporary.keep()?;
    unfinished.push(from.clone());
    Ok((file, Some(Rename { from, to: target, replaces: permissions.is_some() })))
}
