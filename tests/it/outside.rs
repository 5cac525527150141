//! Checks on files that are not part of the project. They are ignored unless asked for:
//! `make test` asks for those whose variables are set, and knows by `real_vectors` in a name that
//! a test needs both.
//!
//! `SPECNORM_TEST_DATA` names a folder with `formats/`, `single-cell/`, `spectra/`, `dictionaries/`,
//! `sentences/`, `text/` and `word-similarity/`. `SPECNORM_VECTORS` names one that `scripts/real-vectors` has filled.

use std::path::Path;

use crate::{stats::assert_matches_numpy, support::*};

const DATA: (&str, &str) = ("SPECNORM_TEST_DATA", "outside");
const VECTORS: (&str, &str) = ("SPECNORM_VECTORS", "real");

/// A scratch folder with a link to each variable's folder.
fn scratch_with(folders: &[(&str, &str)]) -> Scratch {
    let scratch = Scratch::new();
    for (variable, link) in folders {
        let folder = std::env::var_os(variable).unwrap_or_else(|| panic!("{variable} is not set"));
        scratch.link(&Path::new(&folder).canonicalize().unwrap(), link);
    }
    scratch
}

#[test]
#[ignore = "needs SPECNORM_TEST_DATA"]
fn other_programs_files() {
    let scratch = scratch_with(&[DATA]);
    let load = |name: &str| scratch.load(&format!("outside/{name}"));
    for (name, shape) in [
        ("formats/similarity.bin", (41, 100)),
        ("formats/utf8-incomplete.bin", (3, 3)),
        ("formats/pang_lee_polarity_fasttext.vec", (1694, 100)),
        ("formats/euclidean_vectors.bin", (2747, 10)),
        ("formats/test_glove.txt", (76, 50)),
        ("formats/bge-float.parquet", (10, 768)),
        ("formats/bge-double.parquet", (10, 768)),
        ("formats/snowflake.parquet", (3, 1024)),
        ("formats/jeopardy.json", (10, 384)),
        ("formats/sift.fvecs", (100, 128)),
        ("single-cell/scGEM_expression.csv", (177, 34)),
        ("single-cell/scGEM_methylation.csv", (177, 27)),
        ("single-cell/SNAREseq_atac_feat.npy", (1047, 19)),
        ("single-cell/SNAREseq_rna_feat.npy", (1047, 10)),
    ] {
        assert_eq!(load(name).vectors().dim(), shape, "{name}");
        assert_eq!(
            load(name).words().is_some(),
            name.starts_with("formats") && !name.ends_with("fvecs")
        );
    }
    for (name, label) in [("bge-float", "\"docid\""), ("snowflake", "\"doc_id\"")] {
        let run = scratch.ok(&format!("convert outside/formats/{name}.parquet -o out.parquet"));
        assert_says(&run.stderr, &[&format!("labels from {label}")]);
    }
    assert_eq!(load("formats/similarity.txt"), load("formats/similarity.nodims"));
    assert_eq!(load("formats/similarity.txt"), load("formats/similarity.bin"));
    for name in ["dims", "txt", "bin"] {
        scratch.ok(&format!("convert outside/formats/utf8-incomplete.{name} -o out.vec"));
        assert!(str::from_utf8(scratch.load("out.vec").words().unwrap().word(1)).is_err());
    }
    scratch.ok("normalize outside/formats/en-20x300.txt -o out.vec");
    assert_eq!(scratch.load("out.vec").vectors().dim(), (20, 300));
    scratch.refuses("convert outside/formats/pretrained.vec -o x.vec", &["says 3 rows", "has 1"]);
    scratch.refuses("convert outside/formats/fasttext.bin -o x.vec", &["fastText model"]);
}

#[test]
#[ignore = "needs SPECNORM_TEST_DATA"]
fn scot_reaches_the_published_score() {
    let scratch = scratch_with(&[DATA]);
    let files =
        "outside/single-cell/scGEM_expression.csv outside/single-cell/scGEM_methylation.csv";
    scratch.ok(&format!("align {files} -m scot -p None --neighbors 35 --epsilon 5e-3 -o out"));
    let score =
        scratch.ok("eval foscttm out/scGEM_expression.csv out/scGEM_methylation.csv --json").json();
    assert!((number(&score["foscttm"]) - 0.1919).abs() < 0.005, "{score}");
}

#[test]
#[ignore = "needs SPECNORM_TEST_DATA and SPECNORM_VECTORS"]
fn real_vectors_have_numpys_spectra() {
    let scratch = scratch_with(&[DATA, VECTORS]);
    for language in ["en", "de"] {
        assert_matches_numpy(
            &scratch,
            &format!("real/{language}.vec"),
            &format!("outside/spectra/{language}.json"),
        );
    }
}

#[test]
#[ignore = "needs SPECNORM_TEST_DATA and SPECNORM_VECTORS"]
fn real_vectors_align_as_the_published_programs_do() {
    let scratch = scratch_with(&[DATA, VECTORS]);
    let dictionaries =
        "-d outside/dictionaries/en-de.train.5k.tsv --test outside/dictionaries/en-de.test.tsv";
    let sweep = scratch
        .ok(&format!("sweep real/en.vec real/de.vec {dictionaries} -m proc,cca,vecmap --json"))
        .json();
    for (index, expected) in [0.5502, 0.5531, 0.5608].into_iter().enumerate() {
        assert!((number(&sweep["results"][index]["map"]) - expected).abs() < 0.002, "{sweep}");
    }
    let similarity = scratch
        .shell("specnorm eval similarity real/en.vec outside/word-similarity/* --json")
        .json();
    assert!((number(&similarity["mean"]) - 0.5090).abs() < 0.002, "{similarity}");
}

#[test]
#[ignore = "needs SPECNORM_TEST_DATA"]
fn scifact_scores_match_float64_numpy() {
    let scratch = scratch_with(&[DATA]);
    let files = "outside/sentences/scifact.e5.docs.npy outside/sentences/scifact.e5.queries.npy \
                 --qrels outside/sentences/scifact.qrels.tsv";
    for (pipeline, expected) in
        [("L", 0.6789), ("SVD(k=128)+L", 0.6220), ("L+Q8", 0.6791), ("C+L+BITS", 0.5482)]
    {
        let scores = scratch.ok(&format!("eval retrieval {files} -p {pipeline} --json")).json();
        assert!((number(&scores["ndcg_at_10"]) - expected).abs() < 0.002, "{pipeline}: {scores}");
    }
}

#[test]
#[ignore = "needs SPECNORM_TEST_DATA and SPECNORM_VECTORS"]
fn real_vectors_classify_as_scikit_learn_does() {
    let scratch = scratch_with(&[DATA, VECTORS]);
    scratch.ok(
        "align real/en.vec real/de.vec -d outside/dictionaries/en-de.train.5k.tsv -o out --to npy",
    );
    for (set, expected, tolerance) in [("sib200", 0.769, 0.03), ("xnli", 0.500, 0.015)] {
        let files = format!(
            "--train outside/text/{set}.en.train.tsv.gz --test outside/text/{set}.de.test.tsv.gz"
        );
        let scores =
            scratch.ok(&format!("eval classify out/en.npy out/de.npy {files} --json")).json();
        assert!((number(&scores["accuracy"]) - expected).abs() < tolerance, "{set}: {scores}");
    }
}
