//! Checks on paths that are made before any work, and names for output into a folder.

use std::{
    collections::HashMap,
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use specnorm::{
    display,
    format::{Format, sidecar_path},
};

/// What tells two paths to one file from paths to two.
#[derive(PartialEq, Eq, Hash)]
enum Identity {
    Existing { device: u64, inode: u64 },
    Future(PathBuf),
}

impl Identity {
    fn of(path: &Path) -> Self {
        if let Some(file) = fs::metadata(path).ok().filter(|_| path != "-") {
            return Self::Existing { device: file.dev(), inode: file.ino() };
        }
        let absolute = std::path::absolute(path).unwrap_or_else(|_| path.into());
        let folder = absolute.parent().and_then(|folder| folder.canonicalize().ok());
        Self::Future(
            folder.zip(path.file_name()).map_or(absolute, |(folder, name)| folder.join(name)),
        )
    }
}

/// Refuses outputs that are one of the `others`, a sidecar of one, or each other.
pub fn ensure_apart<'a>(
    outputs: impl IntoIterator<Item = &'a PathBuf>,
    others: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<()> {
    let mut taken: HashMap<_, _> = others
        .into_iter()
        .flat_map(|path| [path.clone(), sidecar_path(path)])
        .map(|path| (Identity::of(&path), path))
        .collect();
    for output in outputs {
        if let Some(other) = taken.insert(Identity::of(output), output.clone()) {
            bail!(
                "writing {} would replace {}\n  choose another name or folder",
                display::path(output),
                display::path(&other)
            );
        }
    }
    Ok(())
}

/// Refuses a missing input now, for commands that open each only when its turn comes.
pub fn ensure_readable(inputs: &[PathBuf]) -> Result<()> {
    ensure!(
        inputs.iter().filter(|path| *path == "-").count() < 2,
        "standard input can be read only once"
    );
    for input in inputs.iter().filter(|path| *path != "-") {
        let is_folder = fs::metadata(input).with_context(|| display::path(input))?.is_dir();
        ensure!(!is_folder, "{}: this is a folder; name the files in it", display::path(input));
    }
    Ok(())
}

/// A folder for outputs. If it had to be made and stays empty, it is removed again.
pub struct Folder {
    /// Where each input's result goes.
    pub outputs: Vec<PathBuf>,
    made: Option<PathBuf>,
}

impl Folder {
    /// Where the transform beside each output goes.
    pub fn transforms(&self) -> impl Iterator<Item = PathBuf> {
        self.outputs.iter().map(|output| output.with_added_extension("transform"))
    }

    /// Gives each input a file of its name in `folder`, and refuses any clash. A `format` sets the extension.
    pub fn create(folder: &Path, inputs: &[PathBuf], format: Option<Format>) -> Result<Self> {
        ensure!(folder != "-", "several files cannot go to standard output; name a folder");
        let mut named = HashMap::new();
        let mut outputs = Vec::new();
        for input in inputs {
            let name = input.file_name().filter(|_| input != "-");
            let mut output =
                folder.join(name.context("standard input has no name to take into a folder")?);
            if output.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("zip")) {
                output.set_extension("");
                if output.extension().is_none_or(|extension| extension != "vec") {
                    output.add_extension("vec");
                }
            }
            if let Some(format) = format {
                let compression = output
                    .extension()
                    .filter(|last| *last == "gz" || *last == "zst")
                    .map(ToOwned::to_owned);
                if compression.is_some() {
                    output.set_extension("");
                }
                output.set_extension(format.extension());
                output.add_extension(compression.unwrap_or_default());
            }
            if let Some(other) = named.insert(output.clone(), input) {
                let [input, other, output] =
                    [input, other, &output].map(|path| display::path(path));
                bail!(
                    "{other} and {input} would both be written to {output}\n  give the inputs different names"
                );
            }
            outputs.push(output);
        }
        let made = (!folder.exists()).then(|| folder.to_owned());
        fs::create_dir_all(folder).with_context(|| display::path(folder))?;
        let folder = Self { outputs, made };
        ensure_apart(&folder.outputs, inputs)?;
        Ok(folder)
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        // This fails, as it should, on a folder with files in it.
        self.made.iter().for_each(|folder| drop(fs::remove_dir(folder)));
    }
}
