//! Zip archives with one embedding file inside, as fastText and GloVe ship them.

use std::io::{self, Read};

use zip::{SUPPORTED_COMPRESSION_METHODS, ZipArchive, read::ZipFile};

use super::plain_file::FileStream;
use crate::display::quote;

type Entry<'a> = ZipFile<'a, FileStream>;

self_cell::self_cell!(
    struct OpenEntry {
        owner: self_cell::MutBorrow<ZipArchive<FileStream>>,
        #[not_covariant]
        dependent: Entry,
    }
);

impl Read for OpenEntry {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.with_dependent_mut(|_, entry| entry.read(buffer))
    }
}

/// The content of the archive's one file, not counting folders, notes and macOS metadata.
pub(crate) fn only_file(file: FileStream) -> io::Result<impl Read + Send> {
    let archive = ZipArchive::new(file)
        .map_err(|error| io::Error::other(format!("{error}\n  the download may be incomplete")))?;
    let names = archive.file_names_raw().enumerate();
    let candidates: Vec<_> = names.filter(|(_, name)| !is_packaging(name)).collect();
    if candidates.iter().any(|(_, name)| name.ends_with(b"/data.pkl")) {
        return Err(io::Error::other(
            "this is a PyTorch checkpoint\n  export the tensor first, with numpy.save or as safetensors",
        ));
    }
    let [(index, _)] = candidates[..] else {
        let names: Vec<_> = candidates.iter().take(20).map(|(_, name)| quote(name)).collect();
        return Err(io::Error::other(match candidates.len() {
            0 => "the archive holds no embedding file".into(),
            count => format!(
                "the archive holds {count} files: {}\n  \
                 which one? Pipe it in: unzip -p ARCHIVE NAME | specnorm COMMAND -",
                names.join(", ")
            ),
        }));
    };
    let archive = self_cell::MutBorrow::new(archive);
    let entry = OpenEntry::try_new(archive, |archive| archive.borrow_mut().by_index(index))?;
    if !SUPPORTED_COMPRESSION_METHODS.contains(&entry.with_dependent(|_, file| file.compression()))
    {
        return Err(io::Error::other(
            "the archive is packed with a method other than Deflate or Deflate64\n  \
             unpack it first, or pipe it in: 7z x -so ARCHIVE | specnorm COMMAND -",
        ));
    }
    Ok(entry)
}

fn is_packaging(path: &[u8]) -> bool {
    let name = path.rsplit(|&byte| byte == b'/').next().unwrap_or_default().to_ascii_lowercase();
    let prefixes: [&[u8]; 4] = [b".", b"readme", b"license", b"licence"];
    name.is_empty() || prefixes.iter().any(|prefix| name.starts_with(prefix))
}
