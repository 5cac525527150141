//! Recognises binary formats, and files that are not embeddings at all, by their first bytes.

use super::Format;

/// Bytes to look at: a tar file has its mark at 257.
pub(super) const HEAD: usize = 512;

pub(super) fn binary_format(head: &[u8]) -> Option<Format> {
    match head {
        [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => Some(Format::Npy),
        [b'P', b'A', b'R', b'1', 0x15 | 0x19, ..] => Some(Format::Parquet),
        // A 64-bit length, far below 2³², and then JSON.
        [_, _, _, _, 0, 0, 0, 0, b'{', ..] => Some(Format::Safetensors),
        _ => None,
    }
}

/// What the file is and what to use in its place, if it is a known impostor.
pub(super) fn impostor(head: &[u8]) -> Option<&'static str> {
    Some(match head {
        [0xba, 0x16, 0x4f, 0x2f, ..] => {
            "this is a fastText model, not a list of vectors\n  \
             use the .vec file that is published beside it, or `fasttext print-word-vectors`"
        }
        [0x80, 2..=5, ..] => {
            "this is a Python pickle, such as a model saved by gensim or PyTorch\n  \
             export it first, with gensim's save_word2vec_format or numpy.save"
        }
        [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] | [0xfd, b'7', b'z', b'X', b'Z', ..] => {
            "this is compressed with bzip2 or xz\n  pipe it in: bzcat or xzcat FILE | specnorm COMMAND -"
        }
        [0x89, b'H', b'D', b'F', ..] => {
            "this is an HDF5 file\n  export the matrix first, with numpy.save"
        }
        _ if head.starts_with(b"ARROW1\0") || head.starts_with(b"\xff\xff\xff\xff") => {
            "this is an Arrow or Feather file\n  save the table as Parquet"
        }
        _ if head.get(257..).is_some_and(is_tar_mark) => "this is a tar archive\n  unpack it first",
        _ if head.starts_with(b"version https://git-lfs") => {
            "this is a Git LFS pointer, not the file that it stands for\n  run `git lfs pull`"
        }
        _ if is_markup(head) => {
            "this is an HTML or XML page, probably the error of a failed download\n  \
             download the file again, from a direct link"
        }
        _ => return None,
    })
}

fn is_tar_mark(bytes: &[u8]) -> bool {
    bytes.starts_with(b"ustar\0") || bytes.starts_with(b"ustar  \0")
}

fn is_markup(head: &[u8]) -> bool {
    let head = head.trim_ascii_start().to_ascii_lowercase();
    let openings: [&[u8]; 5] = [b"<!doctype", b"<html", b"<?xml", b"<head>", b"<error>"];
    // A vocabulary from the web may well start with the word "<html>".
    let second_field = head.split(|byte| b" \t,;".contains(byte)).nth(1).unwrap_or_default();
    let is_row = second_field.first().is_some_and(|byte| b"-.0123456789".contains(byte));
    !is_row && openings.iter().any(|opening| head.starts_with(opening))
}
