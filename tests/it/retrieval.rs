//! Retrieval scores, choosing a pipeline, and bridges between models.

use ndarray::{Array2, s};
use specnorm::Embeddings;

use crate::support::*;

fn bare(rows: &Array2<f64>) -> Embeddings {
    Embeddings::new(None, rows.mapv(|value| value as f32)).unwrap()
}

#[test]
fn retrieval_scores_match_a_worked_example() {
    let scratch = Scratch::new();
    scratch.write("docs.vec", "4 2\nd1 1 0\nd2 9 9\nd3 0 1\nd4 -1 0\n");
    scratch.write("queries.vec", "3 2\nq1 1 0.1\nq2 0 0\nq3 0 1\n");
    scratch
        .write("beir", "query-id\tcorpus-id\tscore\nq1\td2\t1\nq1\td3\t2\nq1\td1\t0\nq2\td1\t1\n");
    scratch.write("trec", "q1 0 d2 1\nq1 0 d3 2\nq1 0 d1 0\nq2 0 d1 1\n");
    let ndcg = (1.0 / 3_f64.log2() + 1.0) / (2.0 + 1.0 / 3_f64.log2());
    for qrels in ["beir", "trec"] {
        let scores = scratch
            .ok(&format!("eval retrieval docs.vec queries.vec --qrels {qrels} --json"))
            .json();
        // The zero query finds nothing.
        for (key, expected) in [
            ("ndcg_at_10", ndcg / 2.0),
            ("recall_at_10", 0.5),
            ("mrr_at_10", 0.25),
            ("evaluated", 2.0),
            ("skipped", 1.0),
        ] {
            assert!((number(&scores[key]) - expected).abs() < 1e-12, "{key}: {scores}");
        }
    }
    scratch.write("other", "q1 x 1\n");
    scratch.refuses("eval retrieval docs.vec queries.vec --qrels other", &["\"x\"", "\"d1\""]);
}

#[test]
fn tied_bits_go_to_the_lower_row() {
    let scratch = Scratch::new();
    let docs =
        Array2::from_shape_fn((90, 90), |(row, column)| if row == column { -1.0 } else { 1.0 });
    scratch.save("docs.npy", &bare(&docs));
    scratch.save("queries.npy", &bare(&Array2::ones((1, 90))));
    scratch.write("qrels", "0 3 1\n");
    let scores =
        scratch.ok("eval retrieval docs.npy queries.npy --qrels qrels -p BITS --json").json();
    assert_eq!(scores["mrr_at_10"], 0.25);
}

#[test]
fn neighbours_survive_a_rotation_and_a_new_order_but_not_noise() {
    let scratch = Scratch::new();
    let rows = noise(1500, 12, 1);
    scratch.save("a.vec", &named("w", &rows));
    scratch.save("b.vec", &named("w", &rows.dot(&rotation(12, 2))));
    scratch.shell("tail -n +2 b.vec | tac > turned.glove");
    scratch.save("other.vec", &named("w", &noise(1500, 7, 3)));
    scratch.save("fewer.vec", &named("w", &noise(100, 7, 3)));
    let same = scratch.ok("eval neighbors a.vec turned.glove --json").json();
    assert!(number(&same["kept"]) > 0.999 && same["evaluated"] == 1000);
    assert!(number(&scratch.ok("eval neighbors a.vec other.vec --json").json()["kept"]) < 0.02);
    scratch.refuses("eval neighbors a.vec fewer.vec", &["1,500 rows"]);
}

#[test]
fn choose_keeps_to_the_budget_and_saves_what_it_recommends() {
    let scratch = Scratch::new();
    scratch.save(
        "docs.npy",
        &bare(&(noise(800, 8, 1).dot(&noise(8, 48, 2)) + noise(800, 48, 3) * 0.01)),
    );
    let choice =
        scratch.ok("choose docs.npy --bytes 8 --json --save-transform t --plot c.svg").json();
    let results = choice["results"].as_array().unwrap();
    assert!(results.iter().all(|result| number(&result["bytes"]) <= 8.0));
    assert_eq!(choice["best"], "SVD(k=8)+L+R+Q8");
    assert_says(
        &String::from_utf8(scratch.read("c.svg")).unwrap(),
        &["SVD(k=8)+L+R+Q8", "bytes a row"],
    );

    scratch.ok("apply t docs.npy -o small.npy");
    let best = results.iter().find(|result| result["pipeline"] == choice["best"]).unwrap();
    assert_eq!(
        scratch.ok("eval neighbors docs.npy small.npy --json").json()["kept"],
        best["score"]
    );
    scratch.refuses("choose docs.npy --bytes 8 -p L", &["at least the 192 bytes"]);
}

#[test]
fn choose_samples_a_large_corpus_with_its_judged_rows_and_prefers_the_smaller_of_equals() {
    let scratch = Scratch::new();
    let docs = noise(50_000, 12, 1);
    scratch.save("docs.npy", &bare(&docs));
    scratch.save("queries.npy", &bare(&docs.slice(s![..;1000, ..]).to_owned()));
    scratch.write(
        "qrels",
        (0..50).map(|query| format!("{query} {} 1\n", query * 1000)).collect::<String>(),
    );
    let run = scratch.ok("choose docs.npy --queries queries.npy --qrels qrels -p L -p C+L+Q8 -p L+Q8 -p CUT(k=1) --json");
    let choice = run.json();
    assert!(
        choice["best"] == "L+Q8"
            && choice["results"][0]["score"] == 1.0
            && choice["rows_used"] == 20_050,
        "{choice}"
    );
    assert_says(&run.stderr, &["a sample"]);
}

#[test]
fn a_bridge_ends_in_the_untouched_target() {
    let scratch = Scratch::new();
    let items = unit(&noise(600, 10, 1));
    let old = (&items + 2.0) * 30.0;
    scratch.save("old.npy", &bare(&old));
    scratch.save("new.npy", &bare(&items.dot(&rotation(16, 2).slice(s![..10, ..]))));
    let result = scratch.ok("align new.npy old.npy --paired --keep-target -o bridge --json").json();
    assert!(result["target_moved"] == false && number(&result["bridge"]["kept"]) > 0.8, "{result}");
    assert!(scratch.read("bridge/old.npy") == scratch.read("old.npy"));
    scratch.ok("apply bridge/new.npy.transform new.npy -o moved.npy");
    assert!(largest(&(matrix(&scratch.load("moved.npy")) - &old)) < 2.0);

    assert_says(
        &scratch.ok("align new.npy old.npy --paired -o both").stderr,
        &["indexed again", "--keep-target"],
    );
    scratch.save("unrelated.npy", &bare(&noise(600, 16, 5)));
    scratch.exits(1, "align unrelated.npy old.npy --paired --keep-target -o failed");
    scratch.save("fewer.npy", &bare(&noise(50, 16, 5)));
    scratch.refuses("align fewer.npy old.npy --paired -o none", &["by position"]);
}
