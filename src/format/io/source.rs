//! The bytes of an input: opened, decompressed, and able to show what comes next.

use std::{
    fs::{File, Metadata},
    io::{self, BufReader, Read, Seek},
    os::fd::AsFd,
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use super::{
    archive,
    gzip::Members,
    pipe::{LivePipe, shows_layout},
    plain_file::{FileStream, PlainFile},
};
use crate::{Error, Result, display};

const BUFFER: usize = 128 << 10;
/// As in a `.gz` inside a `.zip`. A file can be made that unpacks to itself.
const MAX_LAYERS: usize = 3;
/// The largest window that `zstd --long` writes is 2 GiB. The library stops at 128 MiB by default.
const ZSTD_WINDOW_LOG: u32 = 31;

pub(crate) struct Source {
    pub name: String,
    stream: Box<dyn Read + Send>,
    /// Read from the stream, and from `consumed` on not yet handed out.
    ahead: Vec<u8>,
    consumed: usize,
    /// The file itself, while the stream is nothing but that file from its start.
    plain: Option<Arc<PlainFile>>,
    /// Whether a compressed stream ended early. It then reads as if it had ended there.
    cut: Arc<AtomicBool>,
    /// The flag of a [`LivePipe`], while its pauses matter, and the dimension of its rows.
    impatient: Option<(Arc<AtomicBool>, usize)>,
}

impl Source {
    /// Opens a file as it is.
    pub fn raw(path: &Path) -> Result<Self> {
        let (name, mut file, metadata) = open_file(path)?;
        if !metadata.is_file() {
            return Ok(Self::new(name, file));
        }
        let is_at_start = file.stream_position().is_ok_and(|at| at == 0);
        let file = Arc::new(PlainFile { name: name.clone(), file, metadata });
        let plain = is_at_start.then(|| Arc::clone(&file));
        Ok(Self { plain, ..Self::new(name, FileStream(file)) })
    }

    /// Opens a file and unpacks any gzip, zstd or zip around its content.
    pub fn open(path: &Path) -> Result<Self> {
        Self::raw(path)?.unpacked()
    }

    pub fn unpacked(self) -> Result<Self> {
        let mut source = self;
        for _ in 0..MAX_LAYERS {
            source =
                match source.peek(4)? {
                    [0x1f, 0x8b, ..] => source
                        .wrap(|inner| Ok(Members::new(BufReader::with_capacity(BUFFER, inner))))?,
                    // A frame, or the skippable frame that pzstd starts with.
                    [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => source
                        .wrap(|inner| {
                            let mut decoder = zstd::Decoder::new(inner)?;
                            decoder.window_log_max(ZSTD_WINDOW_LOG)?;
                            Ok(decoder)
                        })?,
                    [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => source
                        .wrap(|inner| archive::only_file(FileStream(inner.into_file(0)?.0)))?,
                    _ => break,
                };
        }
        Ok(source)
    }

    pub fn new(name: String, stream: impl Read + Send + 'static) -> Self {
        let (stream, cut) = (Box::new(stream), Arc::default());
        Self { name, stream, ahead: Vec::new(), consumed: 0, plain: None, cut, impatient: None }
    }

    /// Strips a byte-order mark and turns UTF-16 into UTF-8. Other bytes pass through.
    pub fn into_text(self) -> Result<Self> {
        let mut decoder = encoding_rs_io::DecodeReaderBytesBuilder::new();
        let impatient = self.impatient.clone();
        let text =
            self.wrap(|inner| Ok(decoder.utf8_passthru(true).strip_bom(true).build(inner)))?;
        Ok(Self { impatient, ..text })
    }

    /// Opens a file as [`Self::open`] does, but heeds the pauses of an uncompressed pipe.
    pub fn live(path: &Path, dim: usize) -> Result<Self> {
        let (name, file, metadata) = open_file(path)?;
        if metadata.is_file() {
            return Self::open(path);
        }
        let impatient = Arc::default();
        let pipe = LivePipe { file, impatient: Arc::clone(&impatient) };
        Self { impatient: Some((impatient, dim)), ..Self::new(name, pipe) }.unpacked()
    }

    /// Fails once more than `mebibytes` have been read. `kind` is what the limit is for.
    pub fn limited(self, mebibytes: u64, kind: &'static str) -> Result<Self> {
        self.wrap(|inner| {
            Ok(Limited { stream: inner.take((mebibytes << 20) + 1), mebibytes, kind })
        })
    }

    fn wrap<R: Read + Send + 'static>(
        self,
        layer: impl FnOnce(Self) -> io::Result<R>,
    ) -> Result<Self> {
        let (name, cut) = (self.name.clone(), Arc::clone(&self.cut));
        let stream = layer(self).map_err(Error::io(&name))?;
        Ok(Self { cut, ..Self::new(name, stream) })
    }

    /// At least the next `count` bytes, without consuming them. Fewer if the stream ends, or if a
    /// live pipe pauses after a row.
    pub fn peek(&mut self, count: usize) -> Result<&[u8]> {
        if self.ahead.len() - self.consumed < count {
            let mut ahead = Vec::with_capacity(count);
            if let Some((_, dim)) = self.impatient {
                ahead.resize(count, 0);
                let (filled, _) =
                    self.fill_until_pause(&mut ahead, |text| shows_layout(text, dim))?;
                ahead.truncate(filled);
            } else {
                self.append_to(&mut ahead, count)?;
            }
            (self.ahead, self.consumed) = (ahead, 0);
        }
        Ok(&self.ahead[self.consumed..])
    }

    /// Appends the next `count` bytes, or all that are left, and returns how many.
    pub fn append_to(&mut self, bytes: &mut Vec<u8>, count: usize) -> Result<usize> {
        let result = self.by_ref().take(count as u64).read_to_end(bytes);
        result.map_err(Error::io(&self.name))
    }

    /// Fills `buffer` unless the stream ends first, and returns how many bytes it got.
    pub fn fill(&mut self, buffer: &mut [u8]) -> Result<usize> {
        Ok(self.fill_until_pause(buffer, |_| false)?.0)
    }

    /// The same, but it also stops, and says so, if a live pipe pauses where `may_stop` allows.
    pub fn fill_until_pause(
        &mut self,
        buffer: &mut [u8],
        may_stop: impl Fn(&[u8]) -> bool,
    ) -> Result<(usize, bool)> {
        let mut filled = 0;
        while filled < buffer.len() {
            let impatient = self.impatient.clone().filter(|_| may_stop(&buffer[..filled]));
            let set =
                |value| impatient.iter().for_each(|(flag, _)| flag.store(value, Ordering::Relaxed));
            set(true);
            let outcome = self.read(&mut buffer[filled..]);
            set(false);
            match outcome {
                Ok(0) => break,
                Ok(count) => filled += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) if error.kind() == io::ErrorKind::WouldBlock && impatient.is_some() => {
                    return Ok((filled, true));
                }
                Err(error) => return Err(Error::io(&self.name)(error)),
            }
        }
        Ok((filled, false))
    }

    /// Moves ahead, without reading if the file allows it. Returns how far it got.
    pub fn skip(&mut self, count: u64) -> Result<u64> {
        let ahead = count.min((self.ahead.len() - self.consumed) as u64);
        self.consumed += ahead as usize;
        let rest = count - ahead;
        let skipped = match &self.plain {
            Some(file) => file.seek_ahead(rest),
            None => io::copy(&mut self.by_ref().take(rest), &mut io::sink()),
        };
        Ok(ahead + skipped.map_err(Error::io(&self.name))?)
    }

    /// The file, if the stream is nothing but that file.
    pub fn plain_file(&self) -> Option<Arc<PlainFile>> {
        self.plain.clone()
    }

    /// The unread bytes as a file, and where they start in it, given how many were consumed.
    /// What is not a file already is copied to a temporary one.
    pub fn into_file(mut self, consumed: u64) -> io::Result<(Arc<PlainFile>, u64)> {
        if let Some(plain) = self.plain {
            return Ok((plain, consumed));
        }
        let mut file = tempfile::tempfile()?;
        io::copy(&mut BufReader::with_capacity(BUFFER, &mut self), &mut file)?;
        Ok((Arc::new(PlainFile { name: self.name, metadata: file.metadata()?, file }), 0))
    }

    /// Set once a compressed stream has ended early.
    pub fn cut_flag(&self) -> Arc<AtomicBool> {
        Arc::clone(&self.cut)
    }

    pub fn is_cut(&self) -> bool {
        self.cut.load(Ordering::Relaxed)
    }

    pub fn error(&self, cause: impl std::fmt::Display) -> Error {
        Error::content(&self.name, cause)
    }
}

fn open_file(path: &Path) -> Result<(String, File, Metadata)> {
    let (name, file) = if path == "-" {
        ("standard input".into(), io::stdin().as_fd().try_clone_to_owned().map(File::from))
    } else {
        (display::path(path), File::open(path))
    };
    let file = file.map_err(Error::io(&name))?;
    let metadata = file.metadata().map_err(Error::io(&name))?;
    if metadata.is_dir() {
        return Err(Error::content(name, "this is a folder; name a file in it"));
    }
    Ok((name, file, metadata))
}

impl Read for Source {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.consumed < self.ahead.len() {
            let count = (&self.ahead[self.consumed..]).read(buffer)?;
            self.consumed += count;
            return Ok(count);
        }
        match self.stream.read(buffer) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                self.cut.store(true, Ordering::Relaxed);
                Ok(0)
            }
            result => result,
        }
    }
}

struct Limited {
    /// Ends one byte past the limit.
    stream: io::Take<Source>,
    mebibytes: u64,
    kind: &'static str,
}

impl Read for Limited {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.stream.read(buffer)?;
        if self.stream.limit() == 0 {
            let Self { mebibytes, kind, .. } = self;
            let cause = format!("this is larger than the limit of {mebibytes} MiB for {kind}");
            return Err(io::Error::other(cause));
        }
        Ok(count)
    }
}
