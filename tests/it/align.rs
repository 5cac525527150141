//! Supervised alignment, scoring, translation and sweeps.

use ndarray::{Array1, Array2, Axis};

use crate::support::*;

pub fn pairs(rows: std::ops::Range<usize>) -> String {
    rows.map(|row| format!("s{row}\tt{row}\n")).collect()
}

/// A space, a rotated and noisy copy, and dictionaries between them.
pub fn two_languages(noisiness: f64) -> Scratch {
    let (scratch, source) = (Scratch::new(), skewed(600, 16, 1));
    scratch.save("s.vec", &named("s", &source));
    scratch.save(
        "t.vec",
        &named("t", &(&source + &(noise(600, 16, 3) * noisiness)).dot(&rotation(16, 4))),
    );
    scratch.write("train", pairs(0..200));
    scratch.write("test", pairs(400..600));
    scratch
}

#[test]
fn every_method_finds_the_rotation_and_saves_transforms_that_repeat_it() {
    let scratch = two_languages(0.1);
    for method in ["proc", "proc-b", "cca", "vecmap", "rcsls", "contrastive --steps 20"] {
        let arguments = format!("align s.vec t.vec -d train --test test -o out --json -m {method}");
        let report = scratch.ok(&format!("{arguments} --threads 1")).json();
        assert!(
            number(&report["map"]) > 0.97 && number(&report["held_out"]["map"]) > 0.97,
            "{report}"
        );
        assert_eq!(
            scratch.ok("eval bli out/s.vec out/t.vec -d test --json").json()["map"],
            report["map"]
        );
        let applied = ["s", "t"].map(|side| {
            scratch.ok(&format!("apply out/{side}.vec.transform {side}.vec -o -")).stdout
        });
        scratch.ok(&format!("{arguments} --threads 5"));
        assert!(applied == [scratch.read("out/s.vec"), scratch.read("out/t.vec")], "{method}");
    }
}

/// A method's loss on the 200 training pairs, from the cosines of the rows in `out`.
fn written_loss(scratch: &Scratch, method: &str) -> f64 {
    let [x, y] = ["out/s.vec", "out/t.vec"].map(|name| unit(&matrix(&scratch.load(name))));
    let cosines = x.dot(&y.t());
    let nearest = |pair: usize, count: usize, skips_own: bool| {
        [cosines.row(pair), cosines.column(pair)]
            .map(|lane| {
                let mut lane = lane.to_vec();
                if skips_own {
                    lane.remove(pair);
                }
                lane.sort_by(|a, b| b.total_cmp(a));
                lane[..count].to_vec()
            })
            .concat()
    };
    let loss = |pair: usize| {
        let own = cosines[(pair, pair)];
        match method {
            "rcsls" => nearest(pair, 10, false).iter().sum::<f64>() / 10.0 - 2.0 * own,
            _ => {
                let negatives: f64 = nearest(pair, 60, true).iter().map(|s| (4.0 * s).exp()).sum();
                ((4.0 * own).exp() + negatives).ln() - 4.0 * own
            }
        }
    };
    (0..200).map(loss).sum::<f64>() / 200.0
}

#[test]
fn training_lowers_the_loss() {
    let scratch = two_languages(1.0);
    for method in ["rcsls", "contrastive"] {
        let rounds = if method == "contrastive" { "--rounds 0" } else { "" };
        let losses = |options: &str| {
            let run = scratch
                .ok(&format!("align s.vec t.vec -d train -o out -m {method} {rounds} {options}"));
            let reported = run.stderr.split("objective ").nth(1).unwrap().lines().next().unwrap();
            (written_loss(&scratch, method), reported.parse::<f64>().unwrap())
        };
        let (start, _) = losses("--steps 1 --rate 1e-9");
        let (trained, reported) = losses("--steps 12 --rate 1");
        assert!(trained < start - 1e-4, "{method}: from {start} to {trained}");
        // The written rows of rcsls have lost the lengths that its objective counts.
        assert!(method == "rcsls" || (trained - reported).abs() < 1e-4, "{trained}, {reported}");
    }
}

#[test]
fn a_run_that_is_cut_short_is_no_worse_than_its_start() {
    let scratch = two_languages(0.5);
    let map = |options: &str| {
        number(
            &scratch.ok(&format!("align s.vec t.vec -d train --test test --json {options}")).json()
                ["map"],
        )
    };
    let start = map("-m proc");
    for options in [
        "rcsls --steps 1",
        "rcsls --steps 2",
        "rcsls --steps 3",
        "rcsls --steps 5",
        "rcsls --time-limit 1e-9",
        "contrastive --steps 1 --rate 1e5",
    ] {
        let found = map(&format!("-m {options}"));
        assert!(found > start - 0.05, "{options}: {found} from {start}");
    }
}

#[test]
fn proc_b_gains_from_the_pairs_that_it_adds() {
    let scratch = two_languages(1.0);
    scratch.write("few", pairs(0..30));
    let map = |method: &str| {
        let arguments = format!("align s.vec t.vec -d few --test test --json -m {method}");
        number(&scratch.ok(&arguments).json()["map"])
    };
    let (plain, extended) = (map("proc"), map("proc-b"));
    assert!(extended > plain + 0.03, "{plain}, {extended}");
}

#[test]
fn spaces_of_different_widths_align() {
    let scratch = two_languages(0.1);
    let wide = matrix(&scratch.load("t.vec")).dot(&rotation(24, 5).slice(ndarray::s![..16, ..]));
    scratch.save("t.vec", &named("t", &(wide + noise(600, 24, 6) * 0.05)));
    scratch.write("back", pairs(0..200).replace('s', "x").replace('t', "s").replace('x', "t"));
    for method in [
        "proc",
        "proc-b",
        "cca",
        "vecmap",
        "rcsls",
        "contrastive --steps 5",
        "dlv",
        "self-learning --steps 3",
    ] {
        let report = scratch
            .ok(&format!("align s.vec t.vec -d train --test test -o out --json -m {method}"))
            .json();
        assert!(number(&report["map"]) > 0.9, "{method}: {report}");
        assert_eq!(scratch.load("out/s.vec").dim(), scratch.load("out/t.vec").dim());
        scratch.ok(&format!("align t.vec s.vec -d back -o out -m {method}"));
    }
}

#[test]
fn tuning_keeps_a_beta_that_the_pipeline_names() {
    let report = two_languages(1.0)
        .ok("align s.vec t.vec -d train --test test --tune --json -p SN(beta=7)+L+SN")
        .json();
    let pipeline = report["recipe"]["pipeline"].as_str().unwrap();
    assert!(pipeline.starts_with("SN(beta=7)+L+") && !pipeline.ends_with("(beta=2)"), "{pipeline}");
}

#[test]
fn scores_and_translations_equal_a_dense_computation() {
    // More rows than CSLS takes its first bounds from.
    let (scratch, source) = (Scratch::new(), skewed(2300, 12, 1));
    let target = &source + &(noise(2300, 12, 2) * 1.5);
    scratch.save("s.npy", &named("s", &source));
    scratch.save("t.npy", &named("t", &target));
    scratch.write("test", pairs(0..100) + "s0\tt1\nunknown\tt1\n");
    let cosines = unit(&source).dot(&unit(&target).t());
    let neighbourhoods = |axis| -> Array1<f64> {
        cosines.map_axis(Axis(axis), |lane| {
            let mut lane = lane.to_vec();
            lane.select_nth_unstable_by(9, |a, b| b.total_cmp(a));
            lane[..10].iter().sum::<f64>() / 10.0
        })
    };
    let csls: Array2<f64> =
        &cosines * 2.0 - neighbourhoods(0) - neighbourhoods(1).insert_axis(Axis(1));

    for (flag, scores) in [("", &cosines), ("--csls", &csls)] {
        let rank = |(i, j): (usize, usize)| {
            1 + scores.row(i).iter().filter(|&&score| score > scores[(i, j)]).count()
        };
        let ranks: Vec<_> = (0..100).map(|row| (row, row)).chain([(0, 1)]).map(rank).collect();
        let report = scratch
            .ok(&format!("eval bli s.npy t.npy -d test --json --errors errors {flag}"))
            .json();
        let map = ranks.iter().map(|&rank| 1.0 / rank as f64).sum::<f64>() / 101.0;
        assert!((number(&report["map"]) - map).abs() < 1e-6, "{flag}");
        let hits = ranks.iter().filter(|&&rank| rank == 1).count();
        assert_eq!(
            (number(&report["p_at_1"]), number(&report["by_word"]["p_at_1"])),
            (hits as f64 / 101.0, hits as f64 / 100.0)
        );
        assert_eq!([&report["evaluated"], &report["skipped"]], [101, 1]);
        assert_eq!(
            scratch.read("errors").iter().filter(|&&byte| byte == b'\n').count(),
            1 + 101 - hits
        );

        let translations =
            scratch.pipe(&format!("translate s.npy t.npy -k 3 {flag}"), b"S7\ns2200\n").text();
        let mutual = scratch.ok(&format!("translate s.npy t.npy --all --mutual {flag}")).text();
        let entry = |line: &str| {
            let cells: Vec<_> = line.split('\t').collect();
            let pair: (usize, usize) =
                (cells[0][1..].parse().unwrap(), cells[1][1..].parse().unwrap());
            assert!((cells[2].parse::<f64>().unwrap() - scores[pair]).abs() < 1e-4);
            pair
        };
        assert_eq!(
            translations.lines().map(entry).map(rank).collect::<Vec<_>>(),
            [1, 2, 3, 1, 2, 3]
        );
        let best = |axis| scores.fold_axis(Axis(axis), f64::MIN, |a, b| a.max(*b));
        let (of_row, of_column) = (best(1), best(0));
        let expected = scores
            .indexed_iter()
            .filter(|&((i, j), &score)| score == of_row[i] && score == of_column[j]);
        assert!(mutual.lines().map(entry).eq(expected.map(|(pair, _)| pair)), "{flag}");
    }
}

#[test]
fn dictionaries_as_people_save_them() {
    let scratch = two_languages(1.0);
    let clean = pairs(0..200);
    let report = || scratch.ok("align s.vec t.vec -d train --test test --json").json();
    let expected = report();
    for variant in [
        clean.replace('\t', " "),
        clean.replace('\t', ","),
        clean.replace('\t', ", "),
        clean.to_uppercase(),
        format!("\u{feff}# a comment\r\n\r\nsource\ttarget\r\n{}", clean.replace('\n', "\r\n")),
        clean.replace('\n', "\t0.9\n"),
    ] {
        scratch.write("train", variant);
        assert_eq!(report(), expected);
    }
    scratch.write("train", clean.replace('s', "x").replace('t', "s").replace('x', "t"));
    scratch.refuses("align s.vec t.vec -d train -o out", &["swapped"]);
    scratch.write("train", "s1 t1\nnew york t2\n");
    scratch.refuses("align s.vec t.vec -d train -o out", &["train:2:", "3 fields"]);
}

#[test]
fn an_exported_dictionary_reads_back_whole() {
    let (scratch, words) =
        (Scratch::new(), ["no", "#", "##ing", "sep=", "\"", "\"a\"", "new york", ","]);
    let vectors = noise(words.len(), 9, 1).mapv(|value| value as f32);
    scratch.save(
        "v.vec",
        &specnorm::Embeddings::new(Some(words.into_iter().collect()), vectors).unwrap(),
    );
    scratch.write("all.tsv", scratch.ok("translate v.vec v.vec --all").stdout);
    let report = scratch.ok("eval bli v.vec v.vec -d all.tsv --json").json();
    assert_eq!((number(&report["evaluated"]), number(&report["map"])), (8.0, 1.0));
}

#[test]
fn unsuitable_requests_are_refused_or_flagged() {
    let scratch = two_languages(0.1);
    scratch.write("few", pairs(0..8));
    for method in ["cca", "vecmap", "contrastive"] {
        scratch.refuses(
            &format!("align s.vec t.vec -d few -o out -m {method}"),
            &["8 distinct", "self-learning"],
        );
    }
    assert_says(
        &scratch.exits(1, "align s.vec t.vec -d few --test test").stderr,
        &["8 distinct", "self-learning"],
    );
    scratch.refuses("align s.vec t.vec -d train -o .", &["would replace"]);
    scratch.refuses("align s.vec ./s.vec -d train -o out", &["would both be written"]);
    scratch.refuses("align s.vec t.vec -o out", &["needs training pairs"]);
    scratch.refuses("align s.vec t.vec -d train -o out --rate 2", &["no effect"]);
    // Whitening must not invert the direction that PR removed.
    assert!(
        number(
            &scratch.ok("align s.vec t.vec -d train --test test -p PR -m vecmap --json").json()["map"]
        ) > 0.95
    );
}

#[test]
fn several_sources_share_one_target() {
    let scratch = two_languages(0.1);
    scratch.save("r.vec", &named("s", &matrix(&scratch.load("s.vec")).dot(&rotation(16, 9))));
    scratch.refuses("align r.vec s.vec t.vec -d train -o out", &["once for each source"]);
    scratch
        .refuses("align r.vec s.vec t.vec -d train -d train -o out -m cca", &["moves the target"]);
    scratch.ok("align r.vec s.vec t.vec -d train -d train -o out");
    assert!(
        largest(&(matrix(&scratch.load("out/r.vec")) - matrix(&scratch.load("out/s.vec")))) < 1e-4
    );
}

#[test]
fn tuning_never_sees_the_test_pairs() {
    let scratch = two_languages(1.0);
    scratch.write("other", pairs(300..350));
    let tuned = |test| {
        scratch
            .ok(&format!(
                "align s.vec t.vec -d train --test {test} --tune --beta 3 -m rcsls --json"
            ))
            .json()
    };
    assert_eq!(tuned("test")["rate"], tuned("other")["rate"]);
    assert_eq!(tuned("test")["recipe"]["pipeline"], "I(iterations=5)-C+SN(beta=3)+L");
    let free = |test| {
        scratch.ok(&format!("align s.vec t.vec -d train --test {test} --tune --json")).json()["recipe"].take()
    };
    assert_eq!(free("test"), free("other"));
    assert_ne!(free("test")["pipeline"], "I(iterations=5)-C+SN(beta=2)+L");
}

#[test]
fn a_sweep_gives_the_scores_of_single_runs() {
    let scratch = two_languages(1.0);
    let sweep = scratch.ok("sweep s.vec s.vec t.vec -d train -d train --test test --test test -p None -p I-C+SN+L --beta 1,2 -m proc -m cca --json").json();
    let results = sweep["results"].as_array().unwrap();
    assert_eq!((results.len(), sweep["sign_tests"].as_array().unwrap().len()), (12, 4));
    let single = scratch.ok("align s.vec t.vec -d train --test test -m cca --beta 1 --json").json();
    assert_eq!(
        (&results[5]["pipeline"], &results[5]["map"]),
        (&"I-C+SN(beta=1)+L".into(), &single["map"])
    );
    assert!(
        (number(&results[5]["gain"]) - (number(&single["map"]) - number(&results[1]["map"]))).abs()
            < 1e-12
    );
}

#[test]
fn similarity_is_a_rank_correlation_over_known_pairs() {
    let scratch = Scratch::new();
    scratch.write("v.vec", "4 2\na 1 0\nb 9 1\nc 1 1\nd 0 1\n");
    scratch.write("up.txt", "word1,word2,score\nA,b,9\na,c,5\na,d,1\na,unknown,3\n");
    scratch.write("mixed.txt", "a b 5\r\na c 9\r\na d 1\r\n");
    let report = scratch.ok("eval similarity v.vec up.txt mixed.txt --json").json();
    assert_eq!(
        report["sets"][0],
        serde_json::json!({ "name": "up", "spearman": 1.0, "evaluated": 3, "skipped": 1 })
    );
    assert_eq!(report["mean"], 0.75);
}
