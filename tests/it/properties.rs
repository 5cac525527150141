//! Seeded properties of the readers and writers.

use ndarray::Array2;
use proptest::{collection::vec, prelude::*, test_runner::RngSeed};
use specnorm::{Embeddings, format};

use crate::support::*;

const FILES: [&str; 13] = [
    "a.vec",
    "a.glove",
    "a.bin",
    "a.npy",
    "a.safetensors",
    "a.csv",
    "a.tsv",
    "a.parquet",
    "a.jsonl",
    "a.fvecs",
    "a.fbin",
    "a.vec.gz",
    "a.npy.zst",
];

fn word() -> impl Strategy<Value = Vec<u8>> {
    let awkward =
        ["a", "7", " ", "\t", "\n", "\r", "\"", ",", ";", ".", "nan", "\u{feff}", "#", "\0", "-"];
    prop_oneof![
        4 => "[a-z]{1,4}".prop_map(String::into_bytes),
        3 => vec(proptest::sample::select(awkward.to_vec()), 0..4).prop_map(|parts| parts.concat().into_bytes()),
        1 => vec(any::<u8>(), 0..5),
    ]
}

fn embeddings() -> impl Strategy<Value = Embeddings> {
    let value = || {
        prop_oneof![
            any::<u32>().prop_map(f32::from_bits),
            -2.0..2.0_f32,
            (0..3_u8).prop_map(f32::from)
        ]
    };
    let parts = (1..5_usize, 1..5_usize).prop_flat_map(move |(rows, dim)| {
        (
            vec(word(), rows),
            vec(value().prop_filter("finite", |value| value.is_finite()), rows * dim),
        )
    });
    parts.prop_map(|(words, values)| {
        let vectors =
            Array2::from_shape_vec((words.len(), values.len() / words.len()), values).unwrap();
        Embeddings::new(Some(words.into_iter().collect()), vectors).unwrap()
    })
}

/// `PROPTEST_CASES` raises the number of cases.
fn seeded() -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn anything_survives_a_round_trip_or_is_refused(original in embeddings()) {
        let scratch = Scratch::new();
        for name in FILES {
            if let Err(error) = format::save(scratch.path(name), &original) {
                let is_about_a_word = ["unchanged", "not UTF-8"].iter().any(|phrase| error.to_string().contains(phrase));
                prop_assert!(is_about_a_word && (!name.ends_with("sv") || original.words().unwrap().iter().any(|word| word.contains(&b'\n'))), "{name}: {error}");
                prop_assert!(!scratch.path(name).exists());
                continue;
            }
            let back = format::load(scratch.path(name)).map_err(|error| TestCaseError::fail(error.to_string()))?;
            prop_assert_eq!(back.words(), original.words(), "{}", name);
            prop_assert_eq!(back.vectors().mapv(f32::to_bits), original.vectors().mapv(f32::to_bits), "{}", name);
        }
    }

    #[test]
    fn mutated_files_load_as_valid_embeddings_or_give_an_error(edits in vec((any::<usize>(), any::<u8>(), 0..4_u8), 1..4)) {
        let scratch = Scratch::new();
        for name in FILES {
            scratch.save(name, &named("w", &noise(4, 3, 1)));
            let mut bytes = scratch.read(name);
            for &(position, byte, kind) in &edits {
                let position = position % bytes.len();
                match kind {
                    0 => bytes[position] = byte,
                    1 => bytes.insert(position, b"9\n\" ,\t"[usize::from(byte) % 6]),
                    2 => bytes.truncate(position + 1),
                    _ => bytes.rotate_left(position),
                }
            }
            scratch.write(name, bytes);
            if let Ok(loaded) = format::load(scratch.path(name)) {
                prop_assert!(Embeddings::new(loaded.words().cloned(), loaded.vectors().clone()).is_ok());
            }
        }
    }
}

#[test]
fn where_reads_and_batches_end_never_matters() {
    let scratch = Scratch::new();
    for rows in [511, 512, 513, 1024, 1500] {
        let original = named("w", &noise(rows, 5, 1));
        for name in ["a.vec", "a.csv"] {
            scratch.save(name, &original);
            let clean = String::from_utf8(scratch.read(name)).unwrap();
            // Blank lines of growing length move every line end against the reads.
            for stride in [1, 7, 500] {
                let pad = |(index, line): (usize, &str)| match index % stride {
                    0 => format!("{line}\r\n{}\n", " ".repeat(index * stride % 20_011)),
                    _ => format!("{line}\n"),
                };
                scratch.write(name, clean.lines().enumerate().map(pad).collect::<String>());
                assert!(scratch.load(name) == original, "{name}, {rows} rows, stride {stride}");
            }
        }
    }
}
