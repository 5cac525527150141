//! The stages that shrink vectors, and how their results are stored.

use ndarray::{Array2, s};
use specnorm::format::{read_transform, transform_bytes};

use crate::support::*;

#[test]
fn each_stage_follows_its_definition() {
    let rows = matrix(&named("w", &skewed(600, 16, 1)));
    assert_eq!(normalized("CUT(k=5)", &rows), rows.slice(s![.., ..5]));
    assert_eq!(normalized("BITS", &rows), rows.mapv(|value| if value > 0.0 { 1.0 } else { -1.0 }));
    let bytes = normalized("Q8", &rows);
    assert!(
        largest(&(&bytes - &rows * 127.0 / largest(&rows))) < 0.501 && largest(&bytes) == 127.0
    );
    assert_eq!(normalized("W", &rows), normalized("SSV", &rows));

    let before = singular_values(&rows);
    let eta = before.pow2().mean().unwrap().sqrt();
    let after = singular_values(&normalized("W(alpha=0.5)", &rows));
    assert!((after / (before * eta).sqrt()).iter().all(|ratio| (ratio - 1.0).abs() < 1e-5));
    for rotating in ["R", "ITQ"] {
        assert_same_products(&normalized(rotating, &rows), &rows, 1e-5, rotating);
    }
}

#[test]
fn itq_brings_rows_nearer_to_their_signs_than_a_random_rotation() {
    let corners = noise(2000, 12, 1).mapv(f64::signum).dot(&rotation(12, 2));
    let nearness = |pipeline| normalized(pipeline, &corners).abs().mean().unwrap();
    assert!(nearness("R") < 0.85 && nearness("ITQ(rounds=200)") > 0.9);
}

#[test]
fn spilling_and_applying_give_the_same_bytes_and_matrices_fold() {
    let scratch = Scratch::new();
    scratch.save("in.npy", &named("w", &skewed(40_000, 32, 1)));
    for (pipeline, steps) in [
        ("SVD(k=16)+W+R+CUT(k=9)+Q8", "linear,int8"),
        ("PCA(k=12)+ITQ(rounds=3)+BITS", "shift,linear,bits"),
        ("I(iterations=2)-C+CUT(k=8)+L", "unit,shift,shift,cut,unit"),
    ] {
        scratch.ok(&format!("normalize in.npy -p {pipeline} -o a.npy --save-transform t"));
        scratch
            .ok(&format!("normalize in.npy -p {pipeline} -o b.npy --max-memory 47M --threads 1"));
        scratch.ok("apply t in.npy -o c.npy");
        assert!(
            scratch.read("a.npy") == scratch.read("b.npy")
                && scratch.read("a.npy") == scratch.read("c.npy"),
            "{pipeline}"
        );
        assert_eq!(read_transform(scratch.path("t")).unwrap().1["steps"], steps);
    }
}

#[test]
fn bits_and_bytes_are_stored_small_and_read_back() {
    let scratch = Scratch::new();
    scratch.write("in.vec", "1 10\na 1 0 -1 2 -0.001 0 0 3 4 -4\n");
    scratch.ok("normalize in.vec -p BITS -o bits.npy");
    assert!(scratch.read("bits.npy").ends_with(&[b'\n', 0b1001_0001, 0b1000_0000]));
    assert_eq!(
        scratch.ok("normalize in.vec -p Q8 -o -").text(),
        "1 10\na 32 0 -32 64 0 0 0 95 127 -127\n"
    );

    let rows = named("w", &noise(30, 16, 1));
    scratch.save("in.vec", &rows);
    for extension in ["npy", "safetensors", "parquet", "fbin", "jsonl"] {
        for stage in ["Q8", "BITS"] {
            scratch.ok(&format!("normalize in.vec -p {stage} -o small.{extension}"));
            scratch.ok(&format!("convert small.{extension} --bits -o back.vec"));
            assert_eq!(matrix(&scratch.load("back.vec")), normalized(stage, &matrix(&rows)));
        }
    }
    for extension in ["npy", "safetensors", "parquet"] {
        scratch.refuses(&format!("convert small.{extension} -o x.vec"), &["--bits or --no-bits"]);
        scratch.ok(&format!("convert small.{extension} --no-bits -o back.vec"));
        assert_eq!(scratch.load("back.vec").dim(), 2);
    }
    scratch.save("many.npy", &named("w", &noise(2000, 64, 1)));
    scratch.ok("normalize many.npy -p Q8 -o many.parquet");
    assert!(scratch.read("many.parquet").len() < 2000 * 90);
    scratch.refuses("normalize in.vec -p BITS+L -o x.vec", &["may only end"]);
    scratch.refuses("normalize in.vec -p CUT(k=17) -o x.vec", &["at most the 16"]);
}

#[test]
fn the_seed_decides_the_rotation() {
    let scratch = Scratch::new();
    let rotated =
        |seed| scratch.ok(&format!("normalize golden/rows.vec -p R -o - --seed {seed}")).stdout;
    assert!(rotated(1) == rotated(1) && rotated(1) != rotated(2));
}

#[test]
fn version_2_transforms_still_open_whole() {
    let scratch = Scratch::new();
    let cut: Array2<f64> = matrix(&scratch.load("golden/rows.vec")).slice(s![.., ..5]).to_owned();
    for (name, pipeline) in
        [("golden/v2.int8.transform", "Q8"), ("golden/v2.bits.transform", "BITS")]
    {
        scratch.ok(&format!("apply {name} golden/rows.vec -o out.vec"));
        assert_eq!(matrix(&scratch.load("out.vec")), normalized(pipeline, &cut));
        let (transform, notes) = read_transform(scratch.path(name)).unwrap();
        assert!(
            notes["version"] == "2" && transform_bytes(&transform, notes) == scratch.read(name)
        );
    }
}
