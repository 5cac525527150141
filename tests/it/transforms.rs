//! `fit`, `apply`, transform files, and rows that do not fit in memory.

use ndarray::s;
use specnorm::format::{read_transform, transform_bytes};

use crate::support::*;

#[track_caller]
fn assert_close(scratch: &Scratch, found: &str, expected: &str) {
    let (found, expected) = (matrix(&scratch.load(found)), matrix(&scratch.load(expected)));
    assert!(largest(&(found - &expected)) <= 1e-5 * largest(&expected));
}

#[test]
fn apply_reproduces_normalize_for_every_pipeline_and_any_batch() {
    let (scratch, rows) = (Scratch::new(), skewed(700, 48, 1));
    scratch.save("in.npy", &named("w", &rows));
    scratch.save("one.npy", &named("w", &rows.slice(s![..1, ..]).to_owned()));
    for pipeline in PIPELINES {
        scratch.ok(&format!("normalize in.npy -o all.npy -p {pipeline} --save-transform saved"));
        scratch.ok(&format!("fit in.npy -o fitted -p {pipeline}"));
        assert!(scratch.read("saved") == scratch.read("fitted"), "{pipeline}");
        assert!(
            scratch.pipe("apply fitted - -o -", &scratch.read("in.npy")).stdout
                == scratch.read("all.npy")
        );
        scratch.ok("apply fitted one.npy -o alone.npy");
        scratch.ok("convert all.npy --max-vocab 1 -o first.npy");
        assert_close(&scratch, "alone.npy", "first.npy");
    }
}

#[test]
fn shards_fit_like_their_concatenation() {
    let (scratch, rows) = (Scratch::new(), skewed(1300, 16, 1));
    scratch.save("all.npy", &named("w", &rows));
    scratch.save("a.vec", &named("w", &rows.slice(s![..333, ..]).to_owned()));
    scratch.save("b.npy", &named("w", &rows.slice(s![333.., ..]).to_owned()));
    // Capped values are nearly tied, so rounding decides their axes. The input's axes are stable.
    for options in ["", "--sample 400", "--fit-rows 900"].map(|rows| format!("--keep-basis {rows}"))
    {
        scratch.ok(&format!("normalize all.npy -o expected.npy --save-transform whole {options}"));
        scratch.ok(&format!("fit a.vec b.npy -o shards {options}"));
        scratch.ok("apply shards all.npy -o found.npy");
        assert_close(&scratch, "found.npy", "expected.npy");
        let fingerprint =
            |name| read_transform(scratch.path(name)).unwrap().1["fingerprint"].clone();
        assert_eq!(fingerprint("shards"), fingerprint("whole"));
    }
    scratch.ok("normalize all.npy -o expected.npy");
    scratch.ok("fit a.vec b.npy -o shards");
    scratch.ok("apply shards all.npy -o found.npy");
    let [found, expected] = ["found.npy", "expected.npy"].map(|name| matrix(&scratch.load(name)));
    assert_same_products(&found, &expected, 1e-6, "rotated");
    scratch.refuses("fit a.vec data/en.vec -o t", &["300 dimensions", "a.vec has 16"]);
}

#[test]
fn a_sample_is_seeded_and_drawn_from_all_rows() {
    let scratch = Scratch::new();
    scratch.save(
        "in.npy",
        &named("w", &ndarray::Array2::from_shape_fn((10_000, 1), |(row, _)| row as f64)),
    );
    let mean = |seed| {
        scratch.ok(&format!("normalize in.npy -o out.npy -p C --sample 1000 --seed {seed}"));
        -scratch.load("out.npy").vectors()[(0, 0)]
    };
    assert!(mean(1) == mean(1) && mean(1) != mean(2));
    assert!((mean(1) - 5000.0).abs() < 300.0);
}

#[test]
fn version_1_transforms_still_open_whole() {
    let scratch = Scratch::new();
    scratch.ok("apply golden/v1.transform golden/rows.vec -o out.vec");
    assert_close(&scratch, "out.vec", "golden/v1.applied.vec");
    let (transform, notes) = read_transform(scratch.path("golden/v1.transform")).unwrap();
    assert_eq!(notes["steps"], "unit,shift,low_rank,unit,shift,linear,unit");
    assert!(transform_bytes(&transform, notes) == scratch.read("golden/v1.transform"));
}

#[test]
fn unusable_transforms_are_refused_with_the_cause() {
    let scratch = Scratch::new();
    let good = scratch.read("golden/v1.transform");
    let version = good.windows(13).position(|bytes| bytes == b"\"version\":\"1\"").unwrap() + 11;
    let changed = |position: usize| [&good[..position], b"7", &good[position + 1..]].concat();
    for (bytes, phrase) in [
        (changed(version), "version \"7\""),
        (changed(good.len() - 3), "damaged"),
        (good[..good.len() - 3].to_vec(), "cut short"),
        (scratch.ok("convert golden/rows.vec -o - --to safetensors").stdout, "not a transform"),
    ] {
        scratch.write("bad", bytes);
        scratch.refuses("apply bad golden/rows.vec -o out.vec", &[phrase]);
    }
    scratch.refuses(
        "apply golden/v1.transform data/en.vec -o out.vec",
        &["300 dimensions", "takes 8"],
    );
}

#[test]
fn several_inputs_go_into_a_folder() {
    let scratch = Scratch::new();
    scratch.write("a.vec", scratch.read("golden/rows.vec"));
    scratch.write("b.zip", zip(&[("b.vec", &scratch.read("a.vec"))]));
    scratch.refuses("apply golden/v1.transform a.vec b.zip -o .", &["would replace"]);
    scratch.refuses("apply golden/v1.transform a.vec ./a.vec -o out", &["would both be written"]);
    scratch.ok("apply golden/v1.transform a.vec -o out/");
    let done = scratch.read("out/a.vec");
    scratch.write("out/a.vec", "kept");
    scratch.ok("apply golden/v1.transform a.vec b.zip -o out --skip-existing");
    assert_eq!((scratch.read("out/a.vec"), scratch.read("out/b.vec")), (b"kept".into(), done));
}

#[test]
fn spilling_changes_no_byte_and_leaves_nothing_behind() {
    let scratch = Scratch::new();
    scratch.save("in.npy", &named("w", &skewed(40_000, 16, 1)));
    let spilling = "--max-memory 48MiB --threads 2 --spill-dir .";
    for command in [
        "normalize in.npy -o - --to word2vec -p GeoMediaN+C+SN+L",
        "normalize in.npy -o - --to vec -p L+C+L+PCA(k=8)+L+SSV",
        "normalize in.npy -o - --to vec -p SVD(k=8)+C+SN+L",
        "stats in.npy -p C -p I-C+SN+L --json",
    ] {
        assert!(scratch.ok(&format!("{command} {spilling}")).stdout == scratch.ok(command).stdout);
    }
    let full_disk = scratch.shell(&format!("ulimit -f 100; specnorm fit in.npy -o out {spilling}"));
    assert_eq!(full_disk.status, Some(2));
    assert_says(&full_disk.stderr, &["spill file", "--spill-dir"]);
    assert_eq!(scratch.files(), ["in.npy", "in.npy.vocab"]);
}

#[test]
fn a_single_pass_keeps_no_rows() {
    let scratch = Scratch::new();
    scratch.save("in.npy", &named("w", &skewed(40_000, 16, 1)));
    let no_room = "--max-memory 48MiB --threads 2 --spill-dir .";
    for (command, status) in [
        ("fit - -p L+C+SN < <(cat in.npy)", 0),
        ("normalize in.npy -p L+C+SN", 0),
        ("normalize in.npy -p C+L+SN", 2),
    ] {
        let script = format!("ulimit -f 100; specnorm {command} -o /dev/null {no_room}");
        assert_eq!(scratch.shell(&script).status, Some(status), "{command}");
    }
}

#[test]
fn a_shard_is_passed_over_only_if_it_is_truly_empty() {
    let scratch = Scratch::new();
    scratch.write("a.vec", "2 2\na 1 2\nb 3 1\n");
    scratch.write("empty.vec", "0 2\n");
    scratch.write("stale.vec", "0 2\nc 5 5\n");
    scratch.ok("fit empty.vec a.vec empty.vec -o t -p C");
    scratch.ok("apply t a.vec empty.vec -o out");
    scratch.refuses("fit a.vec stale.vec -o u -p C", &["stale.vec", "says 0 rows"]);
    scratch.refuses("apply t a.vec stale.vec -o out", &["stale.vec", "says 0 rows"]);
}

#[test]
fn resuming_redoes_empty_and_outdated_outputs() {
    let scratch = Scratch::new();
    scratch.write("a.vec", "2 2\na 1 2\nb 3 1\n");
    scratch.ok("normalize a.vec -o expected.vec -p C --save-transform t");
    for spoil in [": > out.vec", "echo old > out.vec; touch -t 200001010000 out.vec"] {
        scratch.shell(&format!("{spoil}; specnorm apply t a.vec -o out.vec --skip-existing"));
        assert_eq!(scratch.read("out.vec"), scratch.read("expected.vec"), "{spoil}");
    }
}

#[test]
fn apply_answers_each_line_of_an_open_pipe() {
    let scratch = Scratch::new();
    scratch.write("a.vec", "2 2\na 1 2\nb 3 1\n");
    scratch.ok("fit a.vec -o t -p C");
    let run = scratch.shell(
        r#"coproc specnorm apply t - -o -
        for line in 'x 2.5 2' 'y 0 0.5' 'z 3 3'; do
          echo "$line" >&${COPROC[1]}; read -t 20 -r answer <&${COPROC[0]}; echo "$answer"
        done"#,
    );
    assert_eq!(run.text(), "x 0.5 0.5\ny -2.0 -1.0\nz 1.0 1.5\n");
}

#[test]
fn a_pause_in_a_pipe_changes_no_reading() {
    let scratch = Scratch::new();
    scratch.write("a.vec", "2 2\na 1 2\nb 3 1\n");
    scratch.ok("fit a.vec -o t -p C");
    let run = scratch.shell("(echo 7,2.5,2; sleep 0.2; echo x,0,0.5) | specnorm apply t - -o -");
    assert_eq!(run.text(), ",0,1\n7,0.5,0.5\nx,-2.0,-1.0\n");
}

#[test]
fn a_row_has_the_same_bytes_in_any_batch() {
    for dim in [3, 24, 100, 530] {
        let rows = named("w", &skewed(600, dim, 1));
        let (fitted, all) = specnorm::Recipe::default().normalize(&rows).unwrap();
        for count in [1, 2, 3, 7, 50] {
            let few = named("w", &matrix(&rows).slice(s![5..5 + count, ..]).to_owned());
            let found = fitted.transform.apply(&few).unwrap();
            assert!(
                found.vectors() == all.vectors().slice(s![5..5 + count, ..]),
                "{count} × {dim}"
            );
        }
    }
}

#[test]
fn a_fit_on_few_rows_keeps_the_cosines_of_new_ones() {
    let (scratch, others) = (Scratch::new(), skewed(40, 90, 2));
    scratch.save("few.npy", &named("w", &skewed(20, 90, 1)));
    scratch.save("others.npy", &named("w", &others));
    for beta in ["2", "0.1"] {
        let [turned, kept] = ["", "--keep-basis"].map(|basis| {
            scratch.ok(&format!("fit few.npy -o t -p SN --beta {beta} {basis}"));
            scratch.ok("apply t others.npy -o out.npy");
            matrix(&scratch.load("out.npy"))
        });
        assert_same_products(&turned, &kept, 1e-5, beta);
    }
    scratch.ok("normalize few.npy -o out.npy -p SN");
    let turned = matrix(&scratch.load("out.npy"));
    let gram = turned.t().dot(&turned);
    assert!(largest(&(&gram - &ndarray::Array2::from_diag(&gram.diag()))) < 1e-5 * largest(&gram));
    assert!(largest(&turned.slice(s![.., 20..]).to_owned()) < 1e-5 * largest(&turned));
}
