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
    scratch.save("b.npy.gz", &named("v", &rows.slice(s![..;-1, ..]).dot(&rotation(20, 5))));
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
    assert_says(&run.text(), &["FAILED", "singular value 20", "expected", "found", "allowed"]);
    assert_says(
        &String::from_utf8(scratch.read("report.xml")).unwrap(),
        &["failures=\"1\"", "singular value 20"],
    );

    scratch.ok("convert a.vec --max-vocab 899 -o short.vec");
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
        ("/version", json!(2), "version 2"),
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
