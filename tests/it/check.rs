//! The `check` command and its stored references.

use ndarray::{Array2, s};
use ndarray_linalg::{JobSvd, SVDDC};
use serde_json::{Value, json};

use crate::support::*;

fn with_reference(rows: &Array2<f64>, options: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.save("a.vec", &named("w", rows));
    scratch.write("ref.json", scratch.ok(&format!("stats a.vec --json {options}")).stdout);
    scratch
}

#[test]
fn the_sample_passes_a_reference_of_numpys_spectra_for_every_pipeline() {
    let scratch = Scratch::new();
    let spectra: Value = serde_json::from_slice(&scratch.read("data/de.spectra.json")).unwrap();
    let space = |name| json!({ "pipeline": name, "rows": 1300, "dim": 300, "singular_values": spectra[name]["singular_values"] });
    scratch.write("ref.json", json!({ "version": 1, "spaces": PIPELINES.map(space) }).to_string());
    assert_eq!(
        scratch
            .ok("check data/de.vec --reference ref.json --rtol 1e-4")
            .text()
            .matches("ok ")
            .count(),
        12
    );
    scratch.exits(1, "check data/en.vec --reference ref.json");
}

#[test]
fn version_1_references_still_open() {
    let report = Scratch::new()
        .ok("check golden/rows.vec --reference golden/v1.reference.json --rtol 1e-5 --json")
        .json();
    assert_eq!(report["checks"][1]["name"], "I(iterations=2)-C+SN(beta=1.25)+L");
}

#[test]
fn a_rotated_reordered_reformatted_copy_passes() {
    let rows = skewed(900, 20, 1);
    let scratch = with_reference(&rows, "-p None -p PR -p I-C+SN+L --beta 1.5");
    let words = (0..900).rev().map(|row| format!("w{row}")).collect();
    let turned = rows.slice(s![..;-1, ..]).dot(&rotation(20, 5)).mapv(|value| value as f32);
    scratch.save("b.npy.gz", &specnorm::Embeddings::new(Some(words), turned).unwrap());
    scratch.ok("check b.npy.gz --reference ref.json --threads 3");
}

#[test]
fn small_real_changes_fail() {
    let rows = skewed(900, 20, 1);
    let scratch = with_reference(&rows, "");
    let (u, mut sigma, vt) = rows.svddc(JobSvd::Some).unwrap();
    sigma[19] *= 0.99;
    scratch.save("weak.vec", &named("w", &(u.unwrap() * sigma).dot(&vt.unwrap())));
    let run = scratch.exits(1, "check weak.vec --reference ref.json --junit report.xml");
    assert_says(
        &run.text(),
        &["FAILED", "spectrum has changed", "singular value 20", "expected", "found", "allowed"],
    );
    assert_says(
        &String::from_utf8(scratch.read("report.xml")).unwrap(),
        &["failures=\"1\"", "singular value 20"],
    );

    scratch.save(
        "short.vec",
        &named("w", &ndarray::concatenate![ndarray::Axis(0), rows, noise(1, 20, 3)]),
    );
    assert_says(
        &scratch.exits(1, "check short.vec --reference ref.json").text(),
        &["shape differs"],
    );

    scratch.ok("normalize a.vec -o n.vec");
    scratch.ok("check n.vec --reference ref.json --update");
    scratch.ok("check n.vec --reference ref.json");
    scratch.ok("normalize a.vec -o n.vec --beta 2.1");
    scratch.exits(1, "check n.vec --reference ref.json");
}

#[test]
fn a_collapsed_space_fails() {
    let scratch = with_reference(&skewed(300, 100, 1), "-p I-C+SN+L");
    scratch.save("collapsed.npy", &named("w", &(noise(300, 100, 2) * 4e-6 + 1.0)));
    scratch.exits(1, "check collapsed.npy --reference ref.json");
}

#[test]
fn no_hollow_reference_passes() {
    let scratch = with_reference(&skewed(50, 2, 1), "");
    let good: Value = serde_json::from_slice(&scratch.read("ref.json")).unwrap();
    for (pointer, value, phrase) in [
        ("/version", json!(3), "version 3"),
        ("/probe/cosines", json!({"00": "x"}), "probe is damaged"),
        ("/spaces", json!([]), "no spectrum"),
        ("/spaces/0/singular_values", json!([]), "needs 2"),
        ("/spaces/0/singular_values", json!([0, 0]), "not all zero"),
        ("/spaces/0/singular_values/1", json!(null), "not a reference"),
        ("/spaces/0/singular_values/1", json!("NaN"), "not a reference"),
    ] {
        let mut bad = good.clone();
        *bad.pointer_mut(pointer).unwrap() = value;
        scratch.write("bad.json", bad.to_string());
        scratch.refuses("check a.vec --reference bad.json", &[phrase]);
    }
    scratch.write("bad.json", "");
    scratch.refuses("check a.vec --reference bad.json", &["not a reference"]);
    scratch.write("bad.json", scratch.ok("stats a.vec ./a.vec --json").stdout);
    scratch.refuses("check a.vec --reference bad.json", &["several files"]);
    scratch.refuses("check a.vec --reference ref.json --rtol nan", &["--rtol"]);
    scratch.refuses("check a.vec", &["--reference"]);
}

#[test]
fn properties_need_no_reference() {
    let scratch = with_reference(&skewed(900, 20, 1), "");
    scratch.ok("normalize a.vec -o n.vec --iterations 20");
    for property in ["--unit", "--centered", "--max-condition 5"] {
        scratch.ok(&format!("check n.vec {property}"));
        scratch.exits(1, &format!("check a.vec {property}"));
    }
    scratch.ok("normalize a.vec -o flat.vec -p PR");
    scratch.exits(1, "check flat.vec --max-condition 1e9");
}

#[test]
fn an_oversized_reference_is_refused() {
    let scratch = with_reference(&skewed(50, 2, 1), "");
    scratch.write("big.json", [scratch.read("ref.json"), vec![b' '; 16 << 20]].concat());
    scratch.refuses("check a.vec --reference big.json", &["limit of 16 MiB for a reference"]);
}

#[test]
fn bad_builds_fail_with_their_cause_under_both_tolerances() {
    let rows = skewed(6000, 40, 1);
    let scratch = with_reference(&rows, "");
    let shifted_from = |start: usize| {
        let order: Vec<_> = (0..start).chain(start + 1..6000).chain([start]).collect();
        rows.select(ndarray::Axis(0), &order)
    };
    let mut zeroed = rows.clone();
    zeroed.slice_mut(s![..60, ..]).fill(0.0);
    for (build, cause) in [
        (named("w", &shifted_from(0)), "nearly all the words are on other vectors"),
        (named("w", &shifted_from(4000)), "the last third of the words are on other vectors"),
        (named("v", &rows), "100% of the vocabulary is gone"),
        (named("w", &zeroed), "60 rows are zero; the reference had none"),
        (named("w", &(&rows * 2.0)), "the rows are 2.0 times as long"),
    ] {
        scratch.save("b.npy", &build);
        for mode in ["", "--retrained"] {
            let run =
                scratch.exits(1, &format!("check b.npy --reference ref.json --junit r.xml {mode}"));
            assert_says(&run.text(), &[&format!("None: {cause}")]);
            assert_says(&String::from_utf8(scratch.read("r.xml")).unwrap(), &[cause]);
        }
    }

    scratch.save("zeroed.npy", &named("w", &zeroed));
    scratch.ok("normalize a.vec -o n.npy");
    scratch.ok("check n.npy --reference ref.json --update");
    scratch.ok("normalize zeroed.npy -o n.npy");
    let run = scratch.exits(1, "check n.npy --reference ref.json --retrained");
    assert_says(&run.text(), &["60 rows are the same vector"]);
}

#[test]
fn a_good_retrain_passes_only_as_retrained() {
    let rows = unit(&skewed(6030, 40, 1));
    let first = rows.slice(s![..6000, ..]).to_owned();
    let scratch = with_reference(&first, "");
    let noisy = (&first + unit(&noise(6000, 40, 2)) * 0.1).dot(&rotation(40, 3));
    for build in [rows, noisy] {
        scratch.save("b.npy", &named("w", &build));
        scratch.exits(1, "check b.npy --reference ref.json");
        scratch.ok("check b.npy --reference ref.json --retrained");
    }
}

#[test]
fn a_bare_matrix_is_probed_by_row_only_when_asked() {
    let scratch = Scratch::new();
    let rows = skewed(900, 20, 1).mapv(|value| value as f32);
    let bare = |rows| specnorm::Embeddings::new(None, rows).unwrap();
    scratch.save("reversed.npy", &bare(rows.slice(s![..;-1, ..]).to_owned()));
    scratch.save("a.npy", &bare(rows));
    scratch.ok("check a.npy --reference ref.json --update");
    scratch.ok("check reversed.npy --reference ref.json");
    scratch.refuses("check a.npy --reference ref.json --by-row", &["--update"]);
    scratch.ok("check a.npy --reference ref.json --update --by-row");
    scratch.ok("check a.npy --reference ref.json");
    assert_says(
        &scratch.exits(1, "check reversed.npy --reference ref.json").text(),
        &["all the rows"],
    );
}

#[test]
fn update_upgrades_version_1_and_version_2_still_opens() {
    let scratch = Scratch::new();
    scratch.write("ref.json", scratch.read("golden/v1.reference.json"));
    scratch.refuses("check golden/rows.vec --reference ref.json --retrained", &["version 2"]);
    scratch.ok("check golden/rows.vec --reference ref.json --update");
    for reference in ["ref.json", "golden/v2.reference.json"] {
        scratch.ok(&format!("check golden/rows.vec --reference {reference} --retrained"));
        scratch.ok(&format!("check golden/rows.vec --reference {reference} --rtol 1e-5"));
    }
}

#[test]
fn a_file_passes_its_own_reference_however_few_rows_that_covers() {
    let scratch = with_reference(&skewed(10, 40, 1), "");
    scratch.ok("check a.vec --reference ref.json --retrained");
    let mut rows = skewed(900, 20, 1);
    rows.slice_mut(s![600.., ..]).fill(0.0);
    with_reference(&rows, "--max-vocab 500")
        .ok("check a.vec --reference ref.json --max-condition 1e9");
}
