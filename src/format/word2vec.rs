//! word2vec binary: an `N D` line, then for each row a word, a space and D little-endian `f32`.
//!
//! A newline after each vector is optional when reading, and is written.

use std::io::{self, BufRead, BufReader, Read};

use super::{
    Format,
    chunk::{Chunk, Decoded, Opened},
    fields::{layout::Line, lines::MAX_LINE},
    io::source::Source,
    matrix,
    matrix::Element,
    sink::{Body, Header, Sink},
    text,
};
use crate::{Batches, Error, Result, Vocab, display::quote, stream::PAYLOAD_BYTES};

pub(super) fn open(
    mut source: Source,
    header: Line,
    (rows, dim): (usize, usize),
) -> Result<Opened> {
    let mut offset = source.skip(header.next as u64)?;
    let name = source.name.clone();
    let mut reader = BufReader::with_capacity(128 << 10, source);
    let next_chunk = Box::new(move |wanted| {
        next_chunk(&mut reader, &mut offset, wanted, dim).map_err(Error::io(&name))
    });
    Ok(Opened::new(Format::Word2vec, Some(rows), dim, true, next_chunk))
}

fn next_chunk(
    reader: &mut impl BufRead,
    offset: &mut u64,
    wanted: usize,
    dim: usize,
) -> io::Result<Chunk> {
    let (mut words, mut word, mut positions) = (Vocab::default(), Vec::new(), Vec::new());
    let mut values = vec![0.0_f32; wanted * dim];
    let mut cut = false;
    for row in values.chunks_exact_mut(dim) {
        if words.memory() > PAYLOAD_BYTES {
            break;
        }
        word.clear();
        if reader.take(MAX_LINE as u64).read_until(b' ', &mut word)? == MAX_LINE {
            return Err(io::Error::other(format!(
                "the word at byte {offset} is longer than the limit of 16 MiB"
            )));
        }
        if word.iter().all(|&byte| byte == b'\n') {
            break;
        }
        let newlines = word.iter().take_while(|&&byte| byte == b'\n').count();
        words.push(&word[newlines..word.len() - usize::from(word.ends_with(b" "))]);
        positions.push(*offset + newlines as u64);
        *offset += (word.len() + size_of_val(row)) as u64;
        match reader.read_exact(bytemuck::cast_slice_mut(row)) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => cut = true,
            result => result?,
        }
    }
    let rows = positions.len();
    values.truncate(rows * dim);
    let values = Element::F32.decode(values, false);
    for (index, row) in
        values.chunks_exact(dim).enumerate().filter(|(index, _)| !cut || index + 1 < rows)
    {
        let next_word = (index + 1 < rows).then(|| words.word(index + 1));
        if starts_with_rest_of_word(row, next_word) {
            let (word, offset) = (quote(words.word(index)), positions[index]);
            return Err(io::Error::other(format!(
                "the word at byte {offset} seems to go on after {word} and a space, which ends a word in this format\n  \
                 save the vectors as text, or with underscores in such words"
            )));
        }
    }
    let decode = move || Ok(Decoded::binary(Some(words), values, positions, cut));
    Ok(Chunk { rows, decode: Box::new(decode) })
}

/// Text and a space, read as floats, give absurd values, and push the row's end into the next word.
fn starts_with_rest_of_word(row: &[f32], next_word: Option<&[u8]>) -> bool {
    const ABSURD: f32 = 1e12;
    let is_text =
        |bytes: &[u8]| str::from_utf8(bytes).is_ok_and(|text| !text.contains(char::is_control));
    let bytes: &[u8] = bytemuck::cast_slice(row);
    let space =
        bytes.iter().position(|&byte| byte <= b' ').filter(|&at| at > 0 && bytes[at] == b' ');
    if !space.is_some_and(|at| is_text(&bytes[..at])) {
        return false;
    }
    let sizes = || row.iter().map(|value| value.abs()).filter(|&size| size > 0.0);
    let (smallest, largest) = (sizes().fold(f32::MAX, f32::min), sizes().fold(0.0, f32::max));
    largest > ABSURD * smallest
        && (largest > ABSURD && smallest < 1.0 || next_word.is_some_and(|word| !is_text(word)))
}

pub(super) fn write(rows: Batches, sink: &mut Sink) -> Result<usize> {
    let dim = rows.shape().dim;
    let holds = |word: &[u8]| !word.is_empty() && !word.contains(&b' ') && !word.contains(&b'\n');
    sink.write_rows(rows, Header::Counting(&|rows| text::header(rows, dim)), holds, |batch| {
        let mut out =
            Vec::with_capacity(size_of::<f32>() * batch.vectors.len() + batch.payload.memory());
        for (word, row) in batch.require_words()?.iter().zip(batch.each_row()) {
            out.extend_from_slice(word);
            out.push(b' ');
            matrix::write_values(row, &mut out);
            out.push(b'\n');
        }
        Ok(Body::Bytes(out))
    })
}
