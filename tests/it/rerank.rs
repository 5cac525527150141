//! Self-learning in `contrastive`, and reranking.

use ndarray::Axis;

use crate::{
    align::{pairs, two_languages},
    support::*,
};

fn map(scratch: &Scratch, arguments: &str) -> f64 {
    number(&scratch.ok(&format!("{arguments} --json")).json()["map"])
}

#[test]
fn self_learning_helps_a_small_dictionary() {
    let scratch = two_languages(1.5);
    scratch.write("few", pairs(0..48));
    let job = "align s.vec t.vec -d few --test test -m contrastive --steps 10";
    let (with, without) = (map(&scratch, job), map(&scratch, &format!("{job} --rounds 0")));
    assert!(with > without + 0.03, "{with}, {without}");
}

#[test]
fn self_learning_adds_nothing_where_the_first_rows_do_not_correspond() {
    let scratch = two_languages(0.5);
    let target = scratch.load("t.vec");
    let backwards = Vec::from_iter((0..600).rev());
    let words = backwards.iter().map(|row| format!("t{row}")).collect();
    scratch.save(
        "t.vec",
        &specnorm::Embeddings::new(Some(words), target.vectors().select(Axis(0), &backwards))
            .unwrap(),
    );
    scratch.write("few", pairs(300..360));
    let job = "align s.vec t.vec -d few --test test -m contrastive --steps 10 --search-rows 250";
    assert_eq!(map(&scratch, job), map(&scratch, &format!("{job} --rounds 0")));
}

#[test]
fn reranking_learns_spelling_and_agrees_between_commands() {
    // Here a translation shares its digits.
    let scratch = two_languages(2.2);
    let aligning = "s.vec t.vec -d train --test test";
    let reranked = map(&scratch, &format!("align {aligning} -o out --rerank"));
    let csls = map(&scratch, &format!("align {aligning} --csls"));
    assert!(reranked > csls + 0.2, "{reranked}, {csls}");

    let scores = scratch.ok("eval bli out/s.vec out/t.vec -d test --rerank train --json").json();
    assert!(scores["map"] == reranked && scores["metric"] == "reranked");
    assert_eq!(
        scratch.ok(&format!("sweep {aligning} --rerank --json")).json()["results"][0]["map"],
        reranked
    );
    let firsts = scratch.ok("translate out/s.vec out/t.vec --all --rerank train").text();
    let is_right = |line: &&str| {
        line.split('\t').nth(1)
            == line.split('\t').next().map(|word| word.replace('s', "t")).as_deref()
    };
    assert_eq!(scores["p_at_1"], firsts.lines().skip(400).filter(is_right).count() as f64 / 200.0);
    scratch.refuses("align s.vec t.vec -m self-learning --test test --rerank", &["training pairs"]);
}

#[test]
fn with_too_little_to_learn_from_reranking_is_csls() {
    let scratch = two_languages(0.8);
    scratch.write("few", pairs(0..60));
    let [reranked, csls] = ["--rerank", "--csls"]
        .map(|flag| map(&scratch, &format!("align s.vec t.vec -d few --test test {flag}")));
    assert!((reranked - csls).abs() < 0.002, "{reranked}, {csls}");
}
