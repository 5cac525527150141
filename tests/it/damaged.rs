//! Damaged and ambiguous files get a message that names the cause, and nothing is written.

use crate::support::*;

#[track_caller]
fn assert_refused(content: impl AsRef<[u8]>, phrases: &[&str]) {
    let scratch = Scratch::new();
    scratch.write("in", content);
    scratch.refuses("convert in -o out.npy", phrases);
}

fn long_file() -> String {
    (0..2000).fold("2000 2\n".to_owned(), |text, row| text + &format!("w{row} 0.{row} 1.5\n"))
}

#[test]
fn wrong_row_counts() {
    assert_refused("3 1\na 1\nb 2\n", &["says 3 rows", "has 2", "may be incomplete", "--repair"]);
    assert_refused("1 1\na 1\nb 2\n", &["says 1 row", "has 2"]);
    assert_refused(
        "3 2\na 1 2\nstraße 1",
        &["in:3:", "\"straße\" has 1 number", "header says 2", "1 whole row of 3"],
    );
    assert_refused(
        [b"2 2\na ", &floats(&[1.0, 2.0])[..], b"\nb \0\0"].concat(),
        &["byte 15", "\"b\"", "1 whole row of 2"],
    );
    assert_refused(npy("<f4", "False", "(3, 2)", &floats(&[1.0; 4])), &["says 3 rows", "has 2"]);
    assert_refused(npy("<f4", "True", "(3, 2)", &floats(&[1.0; 4])), &["24 bytes", "16"]);
}

#[test]
fn cut_compressed_streams() {
    let text = long_file();
    for (body, phrases) in
        [(&text[..], &["2,000", "may be incomplete"][..]), (&text[7..], &["may be incomplete"])]
    {
        let packed = gzip(body.as_bytes());
        assert_refused(&packed[..packed.len() / 2], phrases);
        assert_refused(&packed[..packed.len() - 4], &["breaks off"]);
    }
    let packed = zstd::encode_all(text.as_bytes(), 1).unwrap();
    assert_refused(&packed[..packed.len() / 2], &["breaks off"]);
}

#[test]
fn bad_rows() {
    assert_refused("2 2\na 1\nb 1 2\n", &["in:2:", "\"a\" has 1 number", "says 2"]);
    assert_refused("3 2\na 1 2\nb 1 2 c 3 4\n", &["in:3:", "\"b\" has 4 numbers", "run together"]);
    assert_refused("a 1 2\nb 1 2\n\nc 1 2 3\n", &["in:4:", "other rows have 2"]);
    for value in ["nan", "-inf", "1e39", "x", "1,5.0"] {
        assert_refused(
            format!("2 3\na 1.5 2 3\nb 1 {value} 3\n"),
            &["in:3:", "\"b\"", value, "column 2"],
        );
    }
    assert_refused("w,x,y\na,1,2\nb,,2\n", &["in:3:", "no value in column 1"]);
    assert_refused("w,x,y,z\na,0.1,0.2,\nb,0.3,0.4,\n", &["in:2:", "has 2 numbers"]);
    assert_refused("pad,0\na,0.1,0.2\nb,0.3,0.4\n", &["in:1:", "has 1 number"]);
    assert_refused(
        [b"2 1\na ", &floats(&[1.0, 2.0])[..], b"\nb \0\0\0\0\0\0\0\0\n"].concat(),
        &["dimension may be wrong"],
    );
    assert_refused("a,0.5,x,0.5,0.5\nb,1,2,3,4\n", &["in:1:", "\"x\""]);
    assert_refused(npy("<f4", "False", "(2, 1)", &floats(&[1.0, f32::NAN])), &["row 2", "NaN"]);
    assert_refused(long_file().replace("w1700 0.1700", "\x1b[2J nan"), &["in:1702:", "\\u{1b}[2J"]);
}

#[test]
fn files_that_hold_no_embeddings() {
    assert_refused("", &["empty"]);
    assert_refused("5 3\n", &["only a header"]);
    assert_refused("just some words\nand no numbers\n", &["not embeddings"]);
    assert_refused("<!DOCTYPE html>\n<p>404</p>", &["HTML", "download"]);
    assert_refused("<?xml version=\"1.0\"?><Error/>", &["XML"]);
    assert_refused(
        "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 12\n",
        &["git lfs pull"],
    );
    assert_refused(b"\x80\x04\x95\x10", &["pickle", "save_word2vec_format"]);
    assert_refused(b"\xba\x16\x4f\x2f\x0c\0\0\0", &["fastText model", ".vec"]);
    assert_refused(npy("<i8", "False", "(1, 1)", &[0; 8]), &["<i8", "float32"]);
    assert_refused(npy("<f4", "False", "(1, 2, 1)", &[0; 8]), &["not rows × dimensions"]);
    Scratch::new().refuses("convert data -o out.vec", &["folder"]);
}

#[test]
fn ambiguous_files() {
    assert_refused("1,0.5\n2,0.25\n3,0.75\n", &["--labels", "--no-labels"]);
    assert_refused("a 0.1,0.2,0.3\nb 0.3,0.4,0.5\n", &["two separators"]);
    assert_refused("2010 5\nb 6\n", &["--from glove"]);
}

#[test]
fn limits() {
    assert_refused("1000000000000 3\na 1 2 3\n", &["limit of 4,294,967,295"]);
    assert_refused("1 1000000000000\na 1 2 3\n", &["limit of 16,384"]);
    assert_refused(format!("a{}\n", " 1".repeat(16_385)), &["limit of 16,384"]);
    assert_refused(npy("<f4", "False", "(1000000000000, 1000000000000)", &[]), &["limit"]);
    let endless = gzip(&vec![b'7'; 1 << 20]).repeat(200);
    assert_refused(&endless, &["limit of 16 MiB"]);
    assert_refused(
        [gzip(long_file().as_bytes()), endless].concat(),
        &["in:2002:", "limit of 16 MiB"],
    );
}

#[test]
fn words_that_the_output_cannot_hold() {
    let scratch = Scratch::new();
    for (word, output) in [
        ("new york", "out.bin"),
        ("windows 10", "out.vec"),
        ("two\nlines", "out.vec"),
        ("two\nlines", "out.npy"),
    ] {
        scratch.write("in.csv", format!(",0\n\"{word}\",1\n"));
        scratch
            .refuses(&format!("convert in.csv -o {output}"), &[&format!("{word:?}"), "unchanged"]);
    }
}

#[test]
fn repair_drops_bad_rows_and_says_which() {
    let run = Scratch::new()
        .pipe("convert - -o - --repair -q", b"9 2\na 1 2\nb 1\nc nan 1\nd 3 4\ne 1 inf\nf 5");
    assert_eq!(run.text(), "2 2\na 1.0 2.0\nd 3.0 4.0\n");
    assert_says(
        &run.stderr,
        &[
            "says 9 rows",
            "1 row with too few",
            "(line 3)",
            "2 rows with a value",
            "(lines 4, 6)",
            "1 row cut short",
        ],
    );
    let scratch = Scratch::new();
    scratch.write("in", "1 2\na nan 1\n");
    scratch.refuses("convert in -o out.vec --repair", &["no rows"]);
}

#[test]
fn a_file_that_changes_during_the_read_is_refused() {
    use specnorm::{Silent, format};

    let scratch = Scratch::new();
    scratch.save("a.vec", &named("w", &noise(20_000, 30, 1)));
    for name in ["b.vec", "b.glove", "b.bin", "b.csv", "b.vec.gz", "b.bin.zst"] {
        scratch.ok(&format!("convert a.vec -o {name}"));
    }
    scratch.write("b.zip", zip(&[("b.bin", &scratch.read("b.bin"))]));
    for name in scratch.files() {
        for (max_vocab, lost_bytes) in [(0, 0), (19_000, 0), (19_000, 1)] {
            let max_vocab = std::num::NonZeroUsize::new(max_vocab);
            let options = format::ReadOptions { max_vocab, ..Default::default() };
            let content = scratch.read(&name);
            // An old date, so that the rewrite shows however coarse the clock is.
            let file = std::fs::File::open(scratch.path(&name)).unwrap();
            file.set_modified(std::time::UNIX_EPOCH).unwrap();
            let input = format::open(&scratch.path(&name), &options, &Silent).unwrap();
            scratch.write(&name, &content[..content.len() - lost_bytes]);
            let error = input.batches.collect().map(drop).expect_err(&name).to_string();
            assert_says(&error, &[&name, "changed while it was being read"]);
        }
    }
}

#[test]
fn oversized_files_of_word_pairs_are_refused() {
    let scratch = Scratch::new();
    for (megabyte, count, phrase) in [
        ("a b\n".repeat(250_000), 5, "limit of 1,000,000 lines"),
        (("a".repeat(997) + " b\n").repeat(1000), 70, "limit of 64 MiB"),
        ("a ".repeat(500_000), 1, "limit of 65,536 bytes"),
    ] {
        scratch.write("pairs.zst", zstd::encode_all(megabyte.as_bytes(), 1).unwrap().repeat(count));
        scratch.refuses("eval bli data/en.vec data/de.vec -d pairs.zst", &[phrase]);
        scratch.refuses("eval similarity data/en.vec pairs.zst", &[phrase]);
    }
}

#[test]
fn a_gap_between_gzip_members_is_refused() {
    assert_refused([gzip(b"a 1 2\n"), vec![0; 512], gzip(b"c 5 6\n")].concat(), &["gap of zeros"]);
}

#[test]
fn repaired_bare_rows_are_numbered_without_gaps() {
    let value = |row| if row % 7 == 0 { f32::NAN } else { row as f32 };
    let input = npy("<f4", "False", "(700, 1)", &floats(&Vec::from_iter((0..700).map(value))));
    for command in ["convert", "normalize -p C+L+C"] {
        let text =
            Scratch::new().pipe(&format!("{command} - -o - --to glove --repair"), &input).text();
        assert!(
            text.lines()
                .map(|line| line.split(' ').next().unwrap().parse::<usize>().unwrap())
                .eq(0..600)
        );
    }
}
