//! What `align` concludes, and the notes on doubtful inputs.

use ndarray::{Array2, Axis};
use specnorm::Embeddings;

use crate::{
    align::{pairs, two_languages},
    support::*,
};

#[test]
fn every_method_fails_on_wrong_pairs() {
    let scratch = two_languages(1.0);
    let wrong = (0..200).map(|row| format!("s{row}\tt{}\n", (row * 37 + 11) % 200));
    scratch.write("wrong", wrong.collect::<String>());
    for method in ["proc", "proc-b", "cca", "vecmap", "rcsls", "contrastive --steps 2"] {
        let run = scratch.exits(1, &format!("align s.vec t.vec -d wrong -o out -m {method}"));
        assert_says(&run.text(), &["FAILED", "held-out"]);
        let run = scratch.ok(&format!("align s.vec t.vec -d train -o out --json -m {method}"));
        assert_eq!(run.json()["verdict"]["worked"], true);
    }
}

#[test]
fn one_pair_fails_however_often_it_is_listed() {
    let scratch = two_languages(0.1);
    for times in [1, 30] {
        scratch.write("one", pairs(0..1).repeat(times));
        assert_says(&scratch.exits(1, "align s.vec t.vec -d one -o out").text(), &["too few"]);
    }
}

#[test]
fn a_map_far_worse_than_proc_fails() {
    // Four rows cannot pin down a rotation of 16 axes.
    let run = two_languages(0.1)
        .exits(1, "align s.vec t.vec -d train -o out -m dlv --search-rows 4 --json");
    let report = run.json();
    assert!(number(&report["held_out"]["map"]) > 0.9);
    assert!(number(&report["verdict"]["training_map"]) < 0.3);
}

#[test]
fn copies_of_rows_do_not_fail_a_perfect_alignment() {
    let scratch = Scratch::new();
    let twice = skewed(300, 16, 1).select(Axis(0), &Vec::from_iter((0..600).map(|row| row % 300)));
    scratch.save("s.vec", &named("s", &twice));
    scratch.save("t.vec", &named("t", &twice.dot(&rotation(16, 2))));
    scratch.write("train", pairs(0..100));
    let report = scratch.ok("align s.vec t.vec -d train -o out -m dlv --json").json();
    assert!(number(&report["verdict"]["agreement"]) > 0.9, "{report}");
}

#[test]
fn a_good_map_passes_when_the_first_rows_do_not_correspond() {
    let (scratch, source) = (Scratch::new(), noise(9_000, 24, 1));
    let target = named("t", &(&source + &(noise(9_000, 24, 2) * 0.3)).dot(&rotation(24, 3)));
    let order = Vec::from_iter((0..9_000).rev());
    let words = order.iter().map(|row| format!("t{row}")).collect();
    let reversed = Embeddings::new(Some(words), target.vectors().select(Axis(0), &order)).unwrap();
    scratch.save("s.npy", &named("s", &source));
    scratch.save("t.npy", &reversed);
    scratch.write("train", pairs(0..200));
    let report = scratch.ok("align s.npy t.npy -d train -o out -m dlv --json").json();
    assert!(number(&report["verdict"]["agreement"]) > 0.5, "{report}");
}

#[test]
fn at_most_two_thousand_pairs_are_held_out() {
    let scratch = Scratch::new();
    scratch.save("w.npy", &named("w", &noise(11_000, 8, 1)));
    scratch.save("v.npy", &named("w", &noise(11_000, 8, 1)));
    let report = scratch.ok("align w.npy v.npy --identical -o out --json").json();
    assert_eq!(report["held_out"]["pairs"], 2_000);
}

#[test]
fn doubtful_inputs_get_notes_and_sound_ones_none() {
    let scratch = two_languages(0.1);
    scratch.write("overlapping", pairs(190..250));
    scratch.write("foreign", pairs(0..100) + &pairs(1_000..1_200));
    let target = scratch.load("t.vec");
    let mut order = Vec::from_iter(0..600);
    order.sort_by_key(usize::to_string);
    let vectors: Array2<f32> = target.vectors().select(Axis(0), &order);
    let words = order.iter().map(|row| format!("t{row}")).collect();
    scratch.save("sorted.vec", &Embeddings::new(Some(words), vectors).unwrap());
    for command in ["align", "sweep"] {
        let notes = |rest: &str| scratch.ok(&format!("{command} s.vec {rest}")).stderr;
        assert!(!notes("t.vec -d train --test test").contains("note:"));
        assert_says(&notes("t.vec -d train --test overlapping"), &["overlap with 10 of"]);
        assert_says(&notes("t.vec -d foreign --test test"), &["foreign: only 100 of 300"]);
        assert_says(&notes("sorted.vec -d train --test test"), &["sorted.vec", "alphabetical"]);
    }
}

#[test]
fn a_good_score_on_very_few_pairs_is_not_enough() {
    let scratch = Scratch::new();
    let pairs = String::from_utf8(scratch.read("data/en-de.train.tsv")).unwrap();
    scratch.write("few", pairs.split_inclusive('\n').take(29).collect::<String>());
    scratch.exits(1, "align data/en.vec data/de.vec -d few -o out");

    scratch.save("a.vec", &named("w", &noise(500, 8, 1)));
    scratch.save("b.vec", &named("w", &noise(500, 8, 2)));
    scratch.write("eight", (0..8).map(|row| format!("w{row} w{row}\n")).collect::<String>());
    scratch.exits(1, "align a.vec b.vec -d eight -o out");
}
