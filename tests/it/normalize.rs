//! The `normalize` command.

use std::{fs::File, time::SystemTime};

use ndarray::s;
use specnorm::{Pipeline, Recipe, Resources, Silent, format};

use crate::support::*;

#[test]
fn the_bytes_depend_on_neither_threads_nor_input_format() {
    let scratch = Scratch::new();
    scratch.save("in.vec", &named("w", &skewed(3000, 40, 1)));
    scratch.ok("convert in.vec -o in.csv.gz");
    for pipeline in ["I-C+SN+L", "GeoMediaN+SSV"] {
        let run = |input, threads| {
            scratch
                .ok(&format!("normalize {input} -o - --to vec -p {pipeline} --threads {threads}"))
                .stdout
        };
        let expected = run("in.vec", 1);
        assert!(
            [run("in.vec", 2), run("in.vec", 7), run("in.csv.gz", 3)]
                .iter()
                .all(|found| *found == expected)
        );
    }
}

#[test]
fn a_matrix_that_is_read_twice_gives_what_a_stream_gives() {
    let scratch = Scratch::new();
    let mut rows = skewed(1200, 48, 1);
    rows.row_mut(1100).fill(0.0);
    scratch.save("in.npy", &named("w", &rows));
    let cuts = ["C --max-vocab 1101", "C+SN+L --fit-rows 700", "I-C+L --sample 300", "C --repair"];
    for options in PIPELINES.into_iter().chain(cuts).chain(["C+C+SN", "C+PR", "SSVZ+C"]) {
        let command = |input| format!("normalize {input} -o - --to vec -p {options}");
        let twice = scratch.ok(&command("in.npy"));
        let once = scratch.pipe(&command("- --vocab in.npy.vocab"), &scratch.read("in.npy"));
        assert!(twice.stdout == once.stdout, "{options}");
        assert_says(&twice.stderr, &["1 zero row"]);
    }
}

#[test]
fn a_matrix_that_is_read_twice_has_its_words_checked_before_any_output() {
    let scratch = Scratch::new();
    scratch.save("in.npy", &named("w", &skewed(1200, 8, 1)));
    scratch.write("in.npy.vocab", "word\n".repeat(1199));
    let run = scratch.exits(2, "normalize in.npy -o - --to glove -p C");
    assert!(run.stdout.is_empty());
    assert_says(&run.stderr, &["1,199 words", "1,200 rows"]);
}

#[test]
fn a_matrix_that_changes_between_two_readings_is_refused() {
    let scratch = Scratch::new();
    scratch.save("in.npy", &named("w", &skewed(100, 8, 1)));
    let input = format::open(&scratch.path("in.npy"), &Default::default(), &Silent).unwrap();
    let recipe = Recipe::from("C".parse::<Pipeline>().unwrap());
    let (_, output) = recipe.run(input.batches, &Resources::default()).unwrap();
    let file = File::options().write(true).open(scratch.path("in.npy")).unwrap();
    file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    assert_says(&output.collect().unwrap_err().to_string(), &["in.npy", "changed while"]);
}

#[test]
fn the_summary_tells_what_happened_unless_quiet() {
    let scratch = Scratch::new();
    let mut input = skewed(100, 30, 1);
    input.row_mut(4).fill(0.0);
    scratch.save("in.vec", &named("w", &input));
    let summary = scratch.ok("normalize in.vec -o out.vec").stderr;
    assert_says(
        &summary,
        &["100 × 30", "I-C+SN+L", "SN capped 2 singular values", "1 zero row moved"],
    );
    assert_eq!(scratch.ok("normalize data/en.vec -o out.vec --quiet").stderr, "");
}

#[test]
fn the_papers_spellings_mean_the_same() {
    let scratch = Scratch::new();
    scratch.ok(
        "normalize --input_file data/en.vec --output_file a.vec --niter 2 --max_vocab 700 --beta 3",
    );
    scratch.ok("normalize data/en.vec -o b.vec -p I(iterations=2)-C+SN(beta=3)+L --max-vocab 700");
    assert_eq!(scratch.load("a.vec").rows(), 700);
    assert!(scratch.read("a.vec") == scratch.read("b.vec"));
}

#[test]
fn fit_rows_fits_on_the_head_and_transforms_everything() {
    let scratch = Scratch::new();
    scratch.save("in.vec", &named("w", &skewed(1500, 12, 1)));
    scratch.ok("normalize in.vec -o all.vec --fit-rows 600");
    scratch.ok("normalize in.vec -o head.vec --max-vocab 600");
    let all = scratch.load("all.vec");
    assert_eq!(all.words(), scratch.load("in.vec").words());
    assert_eq!(all.vectors().slice(s![..600, ..]), scratch.load("head.vec").vectors());
    assert!(largest(&(matrix(&all) - unit(&matrix(&all)))) < 1e-6);
}

#[test]
fn precision_sets_the_decimals() {
    let run = Scratch::new().pipe("normalize - -o - -p L --precision 3", b"2 2\na 3 4\nb -1 0\n");
    assert_eq!(run.text(), "2 2\na 0.600 0.800\nb -1.000 0.000\n");
}

#[test]
fn options_without_effect_or_sense_are_refused() {
    let scratch = Scratch::new();
    for (options, phrase) in [
        ("-p C+L --beta 3", "--beta has no effect"),
        ("-p SN --iterations 3", "--iterations has no effect"),
        ("-p C --keep-basis", "--keep-basis has no effect"),
        ("-p L --fit-rows 5", "no effect"),
        ("-p PR(3)", "write PR(k=NUMBER)"),
        ("-p I-PCA(k=3)", "repeats nothing"),
        ("-p C+X", "unknown stage \"X\""),
        ("--beta 0", "above 0"),
        ("--to npy --precision 4", "--precision is for text"),
        ("--max-memory 1M", "too small"),
        ("--save-transform data/en.vec", "would replace"),
        ("-p PR(k=300)", "every direction"),
    ] {
        scratch.refuses(&format!("normalize data/en.vec -o out.vec {options}"), &[phrase]);
    }
    scratch.refuses("normalize data/en.vec -o missing/out.vec", &["folder does not exist"]);
}

#[test]
fn a_result_beyond_f32_is_an_error() {
    let run = Scratch::new().pipe("normalize - -o - -p C", b"3 1\na 3e38\nb 3e38\nc -3e38\n");
    assert_eq!((run.status, run.stdout.len()), (Some(2), 0));
    assert_says(&run.stderr, &["beyond the range"]);
}

#[test]
fn version_completions_and_man_page() {
    let scratch = Scratch::new();
    assert_says(&scratch.ok("--version").text(), &["products: faer", "search: ", "OpenBLAS"]);
    assert_says(&scratch.ok("completions bash").text(), &["--keep-basis"]);
    scratch.ok("man -o man");
    assert_says(
        &String::from_utf8(scratch.read("man/specnorm-normalize.1")).unwrap(),
        &["GeoMediaN"],
    );
}
