//! The rest of the paper: its tables, the classifiers, pooled tokens and adversarial training.

use ndarray::{Array2, array, s};

use crate::{
    align::{pairs, two_languages},
    support::*,
};

#[test]
fn a_list_of_pairs_becomes_columns_with_their_mean() {
    let scratch = two_languages(1.0);
    scratch.write("a&b.vec", scratch.read("s.vec"));
    scratch.write(
        "list",
        "source\ttarget\ttrain\ttest\ns.vec\tt.vec\ttrain\ttest\nt.vec a&b.vec train test swap\n",
    );
    let job = "sweep --pairs list -p None -p C+L --csls";
    let sweep = scratch.ok(&format!("{job} --json --plot p.svg")).json();
    let map = |index: usize| number(&sweep["results"][index]["map"]);
    let backwards =
        scratch.ok("align t.vec s.vec -d train --test test --swap -p C+L --csls --json").json();
    assert_eq!(backwards["map"], map(3));
    assert_eq!(sweep["means"][1]["map"], (map(2) + map(3)) / 2.0);

    let latex = scratch.ok(&format!("{job} --latex")).text();
    let row = format!(
        "C+L & proc & csls & {:.4} & {:.4} & {:.4} \\\\",
        map(2),
        map(3),
        (map(2) + map(3)) / 2.0
    );
    assert_says(&latex, &["\\begin{tabular}{lllrrr}", "s-t & t-a\\&b & mean", &row]);
    assert_says(&String::from_utf8(scratch.read("p.svg")).unwrap(), &["t-a&amp;b"]);

    scratch.write("long", "s.vec t.vec train test\n".repeat(12));
    let table = scratch.ok("sweep --pairs long -p None").text();
    assert!(table.contains("s-t (12)") && table.lines().all(|line| line.chars().count() <= 80));
    scratch.write("short", "s.vec t.vec train\n");
    scratch.refuses("sweep --pairs short", &["short:1"]);
}

#[test]
fn a_classifier_carries_over_to_an_aligned_language_and_to_no_other() {
    let scratch = Scratch::new();
    let rows = noise(300, 8, 1);
    scratch.save("s.vec", &named("s", &rows));
    scratch.save("t.vec", &named("t", &rows));
    scratch.save("mirrored.vec", &named("t", &-&rows));
    let topics = |prefix: char, range: std::ops::Range<usize>| -> String {
        range.map(|row| format!("{}\t\"Unknown, {prefix}{row}!\n", rows[(row, 0)] > 0.3)).collect()
    };
    scratch.write("train", format!("label\ttext\n{}", topics('S', 0..200)));
    scratch.write("test", topics('t', 200..300));
    let scores = |target: &str| {
        scratch.ok(&format!("eval classify s.vec {target} --train train --test test --json")).json()
    };
    let aligned = scores("t.vec");
    assert!(number(&aligned["accuracy"]) > 0.9 && number(&aligned["macro_f1"]) > 0.9, "{aligned}");
    assert_eq!(
        aligned["majority"],
        (200..300).filter(|&row| rows[(row, 0)] <= 0.3).count() as f64 / 100.0
    );
    assert!(number(&scores("mirrored.vec")["accuracy"]) < 0.4);

    // Only the features of both texts together can tell whether they are the same.
    let inference = |range: std::ops::Range<usize>| -> String {
        range.map(|row| format!("same\ts{row}\ts{row}\nother\ts{row}\ts{}\n", row + 1)).collect()
    };
    scratch.write("train", inference(0..200));
    scratch.refuses("eval classify s.vec t.vec --train train --test test", &["text column"]);
    scratch.write("test", inference(200..299));
    assert!(number(&scores("s.vec")["accuracy"]) > 0.95);
}

#[test]
fn pooling_averages_by_label_and_orders_by_count() {
    let scratch = Scratch::new();
    scratch
        .write("tokens.vec", "7 1\nrare 9\nb 1\na 1\nb 2\nc 2\na 4\nc 7\n".replace("c 7", "a 7"));
    scratch.ok("convert tokens.vec -o types.vec --pool --min-count 2");
    let types = scratch.load("types.vec");
    assert_eq!(types.vectors(), array![[4.0], [1.5]]);
    assert_eq!(types.words().unwrap().word(0), b"a");
    scratch.refuses("convert tokens.vec -o tokens.vec --pool", &["would replace"]);
    scratch.refuses("convert tokens.vec -o none.vec --pool --min-count 4", &["no labels"]);
}

#[test]
fn adversarial_training_recovers_a_planted_rotation() {
    let scratch = Scratch::new();
    let centres = noise(6, 8, 1);
    let source = Array2::from_shape_fn((600, 8), |(row, column)| centres[(row % 6, column)])
        + noise(600, 8, 2) * 0.4;
    let mut turn = Array2::zeros((8, 8));
    for plane in (0..8).step_by(2) {
        turn.slice_mut(s![plane..plane + 2, plane..plane + 2])
            .assign(&(array![[1.0, 1.0], [-1.0, 1.0]] / 2_f64.sqrt()));
    }
    scratch.save("s.vec", &named("s", &source));
    scratch.save("t.vec", &named("t", &source.dot(&turn)));
    scratch.write("test", pairs(0..600));
    let job = "align s.vec t.vec --test test -p None -m adv --hidden 32 --json";
    assert!(number(&scratch.ok(&format!("{job} --steps 300")).json()["map"]) > 0.99);
    // A run that is cut short does not find it, and says so.
    let untrained = scratch.exits(1, &format!("{job} --time-limit 1e-9")).json();
    assert!(number(&untrained["map"]) < 0.7, "{untrained}");
}
