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
