//! Limits on memory hold, or end in a quick refusal.
#![cfg(target_os = "linux")]

use crate::support::*;

#[test]
fn the_peak_stays_under_max_memory() {
    let scratch = Scratch::new();
    let body = floats(&noise(4000, 100, 1).mapv(|value| value as f32).into_raw_vec_and_offset().0);
    scratch.write("in.npy", npy("<f4", "False", "(320000, 100)", &body.repeat(80)));
    let command = "normalize in.npy -o /dev/null -p C+L+C --threads 2 --spill-dir .";
    assert!(scratch.peak_megabytes(command) > 128.0);
    assert!(scratch.peak_megabytes(&format!("{command} --max-memory 90M")) < 90.0);
}

#[test]
fn spaces_that_do_not_fit_are_refused_before_they_are_loaded() {
    let scratch = Scratch::new();
    scratch.write("a.vec", "3000000 300\n".to_owned() + "a" + &" 0.5".repeat(300));
    scratch.write("pairs", "a a\n");
    for command in ["align -d pairs --test pairs", "eval bli -d pairs", "translate --all"] {
        let run = scratch.shell(&format!("ulimit -v 2000000; specnorm {command} a.vec a.vec"));
        assert_eq!(run.status, Some(2));
        assert_says(&run.stderr, &["needs about", "--max-vocab"]);
    }
}

#[test]
fn running_out_of_memory_is_trouble_and_no_abort() {
    let script = "ulimit -v 1000000; row=a$(printf ' 1%.0s' {1..1000})
        yes \"$row\" | specnorm eval similarity - <(echo a a 1) --threads 1";
    let run = Scratch::new().shell(script);
    assert_eq!(run.status, Some(2), "{}", run.stderr);
    assert_says(&run.stderr, &["memory"]);
}

#[test]
fn many_words_and_long_words_stay_under_max_memory() {
    let scratch = Scratch::new();
    let words: String = (0..3_000_000).map(|row| format!("w{} 1\n", row % 2_900_000)).collect();
    scratch.write("many.glove", words);
    let stats = "stats many.glove --json --max-memory 60M";
    assert!(scratch.peak_megabytes(stats) < 60.0);
    assert_eq!(scratch.ok(stats).json()["spaces"][0]["repeated_words"], 100_000);

    let line = |row: usize| format!("{row}{} {} {}.5\n", "w".repeat(200_000), row % 7, row % 11);
    let packed = (0..1100).flat_map(|row| zstd::encode_all(line(row).as_bytes(), 1).unwrap());
    scratch.write("long.zst", packed.collect::<Vec<_>>());
    let normalize = "normalize long.zst -o long.npy --max-memory 100M --spill-dir .";
    assert!(scratch.peak_megabytes(normalize) < 100.0);
    assert!(
        scratch.peak_megabytes("normalize long.npy -o /dev/null --to glove --max-memory 100M")
            < 100.0
    );

    // Short batches must not change how sums are grouped.
    let short: String = (0..1100).map(|row| format!("w {} {}.5\n", row % 7, row % 11)).collect();
    assert!(
        scratch.pipe("normalize - -o - --to npy", short.as_bytes()).stdout
            == scratch.read("long.npy")
    );
    assert!(scratch.read("long.npy.vocab").len() > 1100 * 200_000);
}

#[test]
fn a_limit_on_address_space_never_ends_in_a_spin() {
    for limit in [700_000, 1_300_000, 2_000_000] {
        let script = format!(
            "ulimit -v {limit}; OPENBLAS_NUM_THREADS=1 timeout 60 specnorm normalize data/de.vec -o a.npy --threads 16"
        );
        let run = Scratch::new().shell(&script);
        assert!(matches!(run.status, Some(0 | 2)), "{limit}: {:?} {}", run.status, run.stderr);
    }
}
