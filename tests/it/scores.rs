//! Ties and zero rows never favour the answer.

use ndarray::Array2;

use crate::{align::pairs, support::*};

#[test]
fn tied_targets_share_their_mean_rank() {
    let scratch = Scratch::new();
    scratch.write("s.vec", "1 2\ns0 1 0\n");
    scratch.write("t.vec", "4 2\nt0 1 1\nt1 1 1\nt2 1 0\nt3 0 1\n");
    scratch.write("test", pairs(0..1));
    let report = scratch.ok("eval bli s.vec t.vec -d test --json --errors errors").json();
    assert_eq!((number(&report["map"]), number(&report["tied"])), (1.0 / 2.5, 1.0));
    assert_says(&String::from_utf8(scratch.read("errors")).unwrap(), &["s0\tt0\t2.5\tt2"]);
}

#[test]
fn a_zero_query_is_a_miss() {
    let scratch = Scratch::new();
    scratch.save("s.vec", &named("s", &Array2::zeros((8, 4))));
    scratch.save("t.vec", &named("t", &noise(8, 4, 1)));
    scratch.write("test", pairs(0..8));
    for flag in ["", "--csls"] {
        let report = scratch.ok(&format!("eval bli s.vec t.vec -d test --json {flag}")).json();
        assert_eq!([&report["map"], &report["p_at_10"], &report["by_word"]["p_at_10"]], [0.0; 3]);
    }
}

#[test]
fn a_collapsed_space_has_the_foscttm_of_chance() {
    let scratch = Scratch::new();
    scratch.save("a.vec", &named("w", &Array2::ones((9, 3))));
    assert_eq!(scratch.ok("eval foscttm a.vec a.vec --json").json()["foscttm"], 0.5);
}

#[test]
fn foscttm_equals_a_count_of_all_distances() {
    let a = named("w", &(noise(450, 7, 1).round() + 500.0));
    let b = named("w", &(matrix(&a) + noise(450, 7, 2).round()));
    let (x, y) = (matrix(&a), matrix(&b));
    let distance = |i: usize, j: usize| (&x.row(i) - &y.row(j)).pow2().sum();
    let share = |found: f64, own: f64| if found == own { 0.5 } else { f64::from(found < own) };
    let pairs = (0..450).flat_map(|i| (0..450).map(move |j| (i, j))).filter(|(i, j)| i != j);
    let count: f64 = pairs
        .map(|(i, j)| share(distance(i, j), distance(i, i)) + share(distance(i, j), distance(j, j)))
        .sum();
    assert_eq!(specnorm::eval::foscttm(&a, &b).unwrap(), count / (2.0 * 450.0 * 449.0));
}
