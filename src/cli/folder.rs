//! Names for output into a folder.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};

use crate::{display, format::Format};

/// A folder for outputs. If it had to be made and stays empty, it is removed again.
pub struct Folder {
    /// Where each input's result goes.
    pub outputs: Vec<PathBuf>,
    made: Option<PathBuf>,
}

impl Folder {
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
        Ok(Self { outputs, made })
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        // This fails, as it should, on a folder with files in it.
        self.made.iter().for_each(|folder| drop(fs::remove_dir(folder)));
    }
}
