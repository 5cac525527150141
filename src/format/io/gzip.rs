//! gzip streams: any number of members, and then any zeros that pad the file to a whole block.

use std::io::{self, BufRead, Read};

use flate2::bufread::GzDecoder;

/// The content of all members. `MultiGzDecoder` would take the padding for a damaged member.
pub(crate) struct Members<R> {
    /// `None` after the last one.
    current: Option<GzDecoder<R>>,
}

impl<R: BufRead> Members<R> {
    pub fn new(stream: R) -> Self {
        Self { current: Some(GzDecoder::new(stream)) }
    }
}

impl<R: BufRead> Read for Members<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.current {
            let count = member.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            if let Some(finished) = self.current.take() {
                self.current = next_member(finished.into_inner())?;
            }
        }
        Ok(0)
    }
}

fn next_member<R: BufRead>(mut rest: R) -> io::Result<Option<GzDecoder<R>>> {
    if rest.fill_buf()?.first().is_some_and(|&byte| byte != 0) {
        return Ok(Some(GzDecoder::new(rest)));
    }
    // Zeros with data after them are a hole where a member may have been.
    for byte in rest.bytes() {
        if byte? != 0 {
            return Err(io::Error::other(
                "the gzip stream has a gap of zeros\n  the download may be incomplete",
            ));
        }
    }
    Ok(None)
}
