//! `translate` as a stream, and its note on spaces that were never aligned.

use std::{
    io::{BufRead, BufReader, Write},
    process::Stdio,
    sync::mpsc,
    time::Duration,
};

use crate::{align::two_languages, support::*};

#[test]
fn each_line_is_answered_before_the_input_ends() {
    let scratch = two_languages(0.1);
    let mut command = scratch.command("translate s.vec s.vec -k 1 --csls");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    let output = BufReader::new(child.stdout.take().unwrap());
    let (sender, answers) = mpsc::channel();
    std::thread::spawn(move || output.lines().try_for_each(|line| sender.send(line.unwrap())));
    // The second word arrives in two parts.
    for (text, word) in [("s3\ns4", "s3\t"), ("1\r\n", "s41\t")] {
        input.write_all(text.as_bytes()).unwrap();
        assert!(answers.recv_timeout(Duration::from_secs(30)).unwrap().starts_with(word));
    }
    drop(input);
    assert!(child.wait().unwrap().success());
}

#[test]
fn marked_text_and_an_open_last_line_are_read() {
    let scratch = two_languages(0.1);
    let utf16: Vec<_> =
        "\u{feff}s1\r\nnone\r\ns2".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let report = scratch.pipe("translate s.vec s.vec --json", &utf16).json();
    assert_eq!([&report["words"][0]["word"], &report["words"][1]["word"]], ["s1", "s2"]);
    assert_eq!(report["unknown"], serde_json::json!(["none"]));
}

#[test]
fn chunks_make_one_json_object() {
    let scratch = Scratch::new();
    scratch.save("v.npy", &named("w", &noise(8_300, 8, 1)));
    let report = scratch.ok("translate v.npy v.npy --all --json").json();
    let words = report["words"].as_array().unwrap();
    assert_eq!(words.len(), 8_300);
    assert!(words.iter().all(|entry| entry["word"] == entry["translations"][0]["word"]));
}

#[test]
fn a_long_list_of_rising_scores_is_quick() {
    // Each target beats all before it, which is the worst order for a sorted insertion.
    const ROWS: usize = 1_000_000;
    let arc = ndarray::Array2::from_shape_fn((ROWS, 2), |(row, axis)| {
        (2.5 - 2.0 * row as f32 / ROWS as f32 - axis as f32 * std::f32::consts::FRAC_PI_2).cos()
    });
    let space = |rows| specnorm::Embeddings::new(None, rows).unwrap();
    let (source, cosine) = (space(ndarray::array![[1.0, 0.0]]), specnorm::eval::Metric::Cosine);
    let translator = specnorm::eval::Translator::new(source, space(arc), cosine).unwrap();
    let started = std::time::Instant::now();
    let found = translator.nearest(&[0], ROWS, &specnorm::Silent).unwrap().remove(0);
    assert!(started.elapsed() < Duration::from_secs(30));
    assert!(found.len() == ROWS && found.is_sorted_by(|a, b| a.score >= b.score));
}

#[test]
fn only_spaces_that_were_never_aligned_get_a_note() {
    let scratch = Scratch::new();
    scratch.ok("align data/en.vec data/de.vec -d data/en-de.train.tsv -o out");
    scratch.ok("align data/en.vec data/de.vec -d data/en-de.train.tsv -p None -o raw");
    for side in ["en", "de"] {
        scratch.ok(&format!("normalize data/{side}.vec -o {side}.vec"));
    }
    for (folder, is_aligned) in [("data", false), (".", false), ("out", true), ("raw", true)] {
        for (command, rest) in [("translate", "house"), ("eval bli", "-d data/en-de.test.tsv")] {
            let run = scratch.ok(&format!("{command} {folder}/en.vec {folder}/de.vec {rest}"));
            assert_eq!(
                !run.stderr.contains("not seem to be aligned"),
                is_aligned,
                "{command} {folder}"
            );
        }
    }
}

#[test]
fn a_zero_row_has_no_translation() {
    let scratch = Scratch::new();
    scratch.write("a.vec", "2 2\nzero 0 0\nb 1 2\n");
    let run = scratch.ok("translate a.vec a.vec --all");
    assert_eq!(run.text(), "b\tb\t1.0000\n");
    assert_says(&run.stderr, &["1 zero row"]);
    scratch.refuses("translate a.vec a.vec zero", &["its row is zero"]);
}
