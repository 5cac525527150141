//! The `stats` command.

use ndarray::array;
use serde_json::Value;

use crate::support::*;

/// Compares `stats` under all 12 pipelines with spectra from float64 NumPy.
pub fn assert_matches_numpy(scratch: &Scratch, file: &str, spectra: &str) {
    let expected: Value = serde_json::from_slice(&scratch.read(spectra)).unwrap();
    let report = scratch.ok(&format!("stats {file} --json -p {}", PIPELINES.join(" -p "))).json();
    for (pipeline, found) in PIPELINES.iter().zip(report["spaces"].as_array().unwrap()) {
        let expected = &expected[pipeline];
        let values = |space: &Value| {
            space["singular_values"].as_array().unwrap().iter().map(number).collect::<Vec<_>>()
        };
        let norm = values(expected).iter().map(|value| value * value).sum::<f64>().sqrt();
        assert_eq!(values(found).len(), values(expected).len());
        for (found, expected) in values(found).into_iter().zip(values(expected)) {
            let expected = if expected > 1e-6 * norm { expected } else { 0.0 };
            assert!(
                (found - expected).abs() <= 1e-4 * expected,
                "{pipeline}: {found} for {expected}"
            );
        }
        let typical_length = norm / number(&found["rows"]).sqrt();
        for key in ["effective_rank", "effective_condition_number", "numeric_rank", "mean_norm"] {
            let allowed = 1e-4 * number(&expected[key])
                + if key == "mean_norm" { 1e-6 * typical_length } else { 0.0 };
            assert!(
                (number(&found[key]) - number(&expected[key])).abs() <= allowed,
                "{pipeline}: {key}"
            );
        }
    }
}

#[test]
fn the_sample_has_numpys_spectra() {
    for language in ["en", "de"] {
        assert_matches_numpy(
            &Scratch::new(),
            &format!("data/{language}.vec"),
            &format!("data/{language}.spectra.json"),
        );
    }
}

#[test]
fn rows_and_words_are_counted() {
    let report =
        Scratch::new().pipe("stats - --json", b"4 3\na 3 4 0\na 0 2 0\nA 0 0 0\nb 1 0 0\n").json();
    let space = &report["spaces"][0];
    for (key, value) in [
        ("zero_rows", 1.0),
        ("repeated_words", 1.0),
        ("case_collisions", 1.0),
        ("max_row_length", 5.0),
        ("mean_cosine", 1.4 / 3.0),
    ] {
        assert!((number(&space[key]) - value).abs() < 1e-12, "{key}");
    }
    assert_eq!(space["condition_number"], Value::Null);
}

#[test]
fn pairs_compare_files_under_one_pipeline() {
    let scratch = Scratch::new();
    scratch.save("a.vec", &named("w", &array![[4.0, 0.0], [0.0, 1.0]]));
    scratch.save("b.vec", &named("w", &array![[2.0, 0.0], [0.0, 1.0]]));
    let report = scratch.ok("stats a.vec b.vec -p None -p L --json").json();
    let [raw, unit] = &report["pairs"].as_array().unwrap()[..] else { panic!("{report}") };
    assert_eq!([&raw["a"], &raw["b"], &unit["a"], &unit["b"]], [0, 2, 1, 3]);
    assert!((number(&raw["singular_value_gap"]) - 2_f64.ln().powi(2)).abs() < 1e-12);
    assert!((number(&raw["cond_hm"]) - 8.0 / 3.0).abs() < 1e-12);
    assert_eq!(number(&unit["singular_value_gap"]), 0.0);
}

#[test]
fn a_files_name_stays_text_in_every_report() {
    let (scratch, name) = (Scratch::new(), "=<b>|$x_1$&\x1b.vec");
    scratch.save(name, &named("w", &skewed(50, 20, 1)));
    let plain = scratch.ok(&format!("stats {name} --plot p.svg")).text();
    assert_says(&plain, &["\\u{1b}.vec", "SN would cap"]);
    assert!(!plain.contains('\x1b'));
    assert_says(&String::from_utf8(scratch.read("p.svg")).unwrap(), &["=&lt;b&gt;|$x_1$&amp;"]);
    assert_says(&scratch.ok(&format!("stats {name} --csv")).text(), &["\n'=<b>"]);
    assert_says(&scratch.ok(&format!("stats {name} --markdown")).text(), &["=\\<b\\>\\|\\$x\\_1"]);
}

#[test]
fn degenerate_spaces_can_be_drawn() {
    let scratch = Scratch::new();
    scratch.write("zero.vec", "2 2\na 0 0\nb 0 0\n");
    scratch.write("one.vec", "1 1\na 1e30\n");
    for files in ["zero.vec", "one.vec", "zero.vec one.vec one.vec"] {
        scratch.ok(&format!("stats {files} --plot p.png"));
        assert!(scratch.read("p.png").starts_with(b"\x89PNG"));
    }
}

/// Files `0.vec`, `1.vec`, …, and their names as arguments.
fn many_files(scratch: &Scratch, count: u64) -> String {
    let save = |seed| {
        let name = format!("{seed}.vec");
        scratch.save(&name, &named("w", &skewed(30, 4, seed)));
        name
    };
    (0..count).map(save).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_plot_has_one_group_a_pair_and_one_colour_a_pipeline() {
    let scratch = Scratch::new();
    scratch.ok(&format!("stats {} -p None -p I-C+L --plot p.svg", many_files(&scratch, 3)));
    let svg = String::from_utf8(scratch.read("p.svg")).unwrap();
    for pair in ["0.vec – 1.vec", "0.vec – 2.vec", "1.vec – 2.vec"] {
        assert_eq!(svg.matches(pair).count(), 2, "{pair}, once in each of two panels");
    }
    for colour in ["#1f77b4", "#ff7f0e"] {
        let bars = svg.matches(&format!("fill=\"{colour}\"")).count();
        assert_eq!(bars, 3 * 3 + 1, "three groups in each of three panels, and the legend");
    }
    assert_says(&svg, &["σ/η"]);
}

#[test]
fn too_many_pairs_are_refused_and_can_be_left_out() {
    let scratch = Scratch::new();
    let files = many_files(&scratch, 1) + &" 0.vec".repeat(399);
    scratch.refuses(&format!("stats {files} --csv"), &["79,800 pairs", "50,000", "--no-pairs"]);
    scratch.refuses(&format!("stats {files} --no-pairs --plot p.png"), &["limit of 32"]);
    let report = scratch.ok(&format!("stats {files} --no-pairs --json")).json();
    assert_eq!(report["spaces"].as_array().unwrap().len(), 400);
    assert_eq!(report["pairs"], serde_json::json!([]));
}
