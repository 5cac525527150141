//! Alignment with a tiny dictionary or none.

use std::num::NonZeroUsize;

use ndarray::{Array1, Array2, Axis, s};
use rand::{SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;
use specnorm::{
    Embeddings, Lexicon, Progress, Silent,
    align::{Alignment, Method, Settings, scot},
    eval::{Bli, Metric},
};

use crate::support::*;

const ROWS: usize = 400;
const DIM: usize = 24;

/// Skewed values in directions of unequal strength, which give a space a shape to recognise.
fn shaped(seed: u64) -> Array2<f64> {
    (noise(ROWS, DIM, seed) * 0.7).exp() * Array1::linspace(1.0, 2.0, DIM)
}

/// A space and a shuffled, noisy, rotated copy, whose rows keep their numbers as words.
fn shuffled_copy() -> Scratch {
    let (scratch, source) = (Scratch::new(), shaped(1));
    let mut order: Vec<_> = (0..ROWS).collect();
    order.shuffle(&mut ChaCha8Rng::seed_from_u64(2));
    let copy =
        (&source + &(noise(ROWS, DIM, 3) * 0.05)).dot(&rotation(DIM, 4)).select(Axis(0), &order);
    let words = order.iter().map(|row| format!("w{row}")).collect();
    scratch.save("s.vec", &named("w", &source));
    scratch.save("t.vec", &Embeddings::new(Some(words), copy.mapv(|value| value as f32)).unwrap());
    let pairs = |rows: std::ops::Range<usize>| {
        rows.map(|row| format!("w{row} w{row}\n")).collect::<String>()
    };
    scratch.write("seed", pairs(0..15));
    scratch.write("test", pairs(100..ROWS));
    scratch
}

#[test]
fn each_method_recovers_the_rotation() {
    let scratch = shuffled_copy();
    for method in [
        "self-learning",
        "self-learning -d seed",
        "self-learning --identical",
        "dlv -d seed",
        "wp --steps 64",
    ] {
        let report =
            scratch.ok(&format!("align s.vec t.vec --test test --json -m {method}")).json();
        assert!(number(&report["p_at_1"]) > 0.98, "{method}: {report}");
        assert_eq!(report["verdict"]["worked"], true);
    }
}

#[test]
fn the_verdict_fails_on_unrelated_spaces() {
    let scratch = shuffled_copy();
    scratch.save("other.vec", &named("w", &shaped(7)));
    for method in ["self-learning", "dlv -d seed", "wp --steps 64"] {
        assert_says(
            &scratch.exits(1, &format!("align s.vec other.vec -o out -m {method}")).text(),
            &["FAILED", "samples"],
        );
    }
}

#[test]
fn the_verdict_passes_a_target_that_is_part_of_the_source() {
    let scratch = shuffled_copy();
    scratch.ok("convert s.vec --max-vocab 80 -o part.vec");
    scratch.ok("align s.vec part.vec --identical -m dlv -p None -o out");
}

#[test]
fn a_seed_repeats_a_run_and_a_time_limit_ends_one() {
    let scratch = shuffled_copy();
    scratch.save("other.vec", &named("w", &shaped(7)));
    let result = |options: &str| {
        scratch.pipe(
            &format!("align s.vec other.vec -m self-learning --steps 40 -o out {options}"),
            b"",
        );
        scratch.read("out/s.vec")
    };
    assert!(result("--seed 1 --threads 1") == result("--seed 1 --threads 4"));
    assert!(result("--seed 1") != result("--seed 2"));
    let run = scratch.pipe("align s.vec t.vec -m self-learning --time-limit 1e-9 -o timed", b"");
    assert_says(&run.stderr, &["time limit", "1 step on"]);
    assert_eq!(scratch.load("timed/s.vec").rows(), ROWS);
}

#[test]
fn scot_matches_two_views_of_one_curve() {
    let scratch = Scratch::new();
    // Points are denser at one end, which tells the ends apart.
    let position = |row: usize| (row as f64 / 120.0).powi(2);
    let view = |dim: usize| {
        let bump = |(row, column): (usize, usize)| {
            (-8.0 * (position(row) - column as f64 / (dim - 1) as f64).powi(2)).exp()
        };
        Embeddings::new(None, Array2::from_shape_fn((120, dim), bump).mapv(|value| value as f32))
            .unwrap()
    };
    scratch.save("a.csv", &view(9));
    scratch.save("b.npy", &view(5));
    let run = scratch.ok("align a.csv b.npy -m scot -p None --neighbors 8 --epsilon 0.005 -o out");
    assert_says(&run.stderr, &["no transform"]);
    assert_says(&run.text(), &["shapes match", "mirrored"]);
    scratch.ok("align a.csv b.npy -m scot --neighbors 8 --epsilon 0.005 -o default");
    assert!(scratch.read("default/a.csv") == scratch.read("out/a.csv"));
    assert!(number(&scratch.ok("eval foscttm out/a.csv out/b.npy --json").json()["foscttm"]) < 0.1);

    scratch.save("noise.npy", &named("w", &noise(120, 5, 2)));
    scratch.exits(1, "align a.csv noise.npy -m scot -p None --neighbors 8 --epsilon 0.005 -o out");

    scratch.save("large.npy", &named("w", &noise(5001, 3, 1)));
    scratch.refuses("align large.npy b.npy -m scot -o other", &["at most 5,000 rows"]);
}

/// Records the steps of each task.
#[derive(Default)]
struct Steps(std::sync::Mutex<Vec<(String, usize)>>);

impl Progress for Steps {
    fn begin(&self, task: &str, _: Option<usize>) {
        self.0.lock().unwrap().push((task.into(), 0));
    }

    fn advance(&self, units: usize) {
        self.0.lock().unwrap().last_mut().unwrap().1 += units;
    }

    fn status(&self, _: &str) {}

    fn note(&self, _: &str) {}
}

#[test]
fn the_time_limit_of_scot_covers_its_control() {
    let (a, b) = (named("w", &noise(80, 5, 1)), named("w", &noise(80, 6, 2)));
    let settings = Settings { time_limit: Some(std::time::Duration::ZERO), ..Settings::default() };
    let steps = Steps::default();
    scot::align(&a, &b, &Settings { epsilon: Some(0.005), ..settings }, &steps).unwrap();
    assert_eq!(*steps.0.lock().unwrap(), [("scot".into(), 1), ("control".into(), 1)]);
}

/// Too many rows for one stage. As in a vocabulary, the first rows lie apart from the rest.
fn large_copy(noisiness: f64) -> (Embeddings, Embeddings) {
    const LARGE: usize = 4_400;
    let mut source = (noise(LARGE, 10, 1) * 0.7).exp() * Array1::linspace(1.0, 3.0, 10);
    source.slice_mut(s![..300, ..]).mapv_inplace(|value| 2.0 * value);
    let target = (&source + &(noise(LARGE, 10, 2) * noisiness)).dot(&rotation(10, 3));
    (named("w", &source), named("w", &target))
}

fn map_of(alignment: &Alignment, source: &Embeddings, target: &Embeddings) -> f64 {
    let test = Lexicon::from(Vec::from_iter((4_100..4_400).map(|row| (row, row))));
    let translator = alignment.translator(source, target, Metric::Cosine).unwrap();
    Bli::new(&translator, &test, &Silent).unwrap().map
}

#[test]
fn self_learning_goes_on_to_later_rows() {
    let (source, target) = large_copy(0.02);
    let seed = Lexicon::from(Vec::from_iter((0..9).map(|row| (row, row))));
    let settings = Settings { steps: NonZeroUsize::new(8), ..Settings::default() };
    let alignment =
        Method::SelfLearning.align(&source, &target, Some(&seed), &settings, &Silent).unwrap();
    assert_eq!(Vec::from_iter(alignment.effort.iter().map(|stage| stage.rows)), [4_000, 4_400]);
    assert!(alignment.effort[1].objective > alignment.effort[0].objective);
    assert!(map_of(&alignment, &source, &target) > 0.95);
}

#[test]
fn the_convex_start_of_wp_finds_the_rotation_by_itself() {
    let (source, target) = large_copy(0.01);
    let settings = Settings {
        steps: NonZeroUsize::new(1),
        rate: Some(1e-9),
        search_rows: NonZeroUsize::new(300),
        ..Settings::default()
    };
    let alignment = Method::Wp.align(&source, &target, None, &settings, &Silent).unwrap();
    assert_eq!(alignment.effort[0].steps, 100);
    let map = map_of(&alignment, &source, &target);
    assert!(map > 0.5, "{map}");
}

#[test]
fn foscttm_counts_the_rows_that_are_strictly_closer() {
    let scratch = Scratch::new();
    scratch.write("a.vec", "3 1\nx 0\ny 10\nz 20\n");
    scratch.write("b.vec", "3 1\nx 9\ny 1\nz 20\n");
    assert_eq!(
        number(&scratch.ok("eval foscttm a.vec b.vec --json").json()["foscttm"]),
        4.0 / 12.0
    );
}
