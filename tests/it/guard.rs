//! Nothing is lost unasked, and files that belong together stay together.

use std::fs;

use safetensors::{Dtype, tensor::TensorView};

use crate::support::*;

/// `a.vec` and `b.vec`, of one shape and with different words and rows.
fn two_files() -> Scratch {
    let scratch = Scratch::new();
    scratch.save("a.vec", &named("a", &skewed(30, 4, 1)));
    scratch.save("b.vec", &named("b", &skewed(30, 4, 2)));
    scratch
}

#[test]
fn a_model_file_keeps_its_other_tensors() {
    let (scratch, values) = (Scratch::new(), floats(&[1.0, 2.0, 3.0, 5.0]));
    let view = |shape| TensorView::new(Dtype::F32, shape, &values).unwrap();
    let model = safetensors::serialize([("emb", view(vec![2, 2])), ("bias", view(vec![4]))], None);
    scratch.write("m.safetensors", model.unwrap());
    scratch.ok("fit m.safetensors -o t -p L");
    for command in ["normalize -p L", "convert", "apply t"] {
        scratch.refuses(&format!("{command} m.safetensors -o m.safetensors"), &["1 other tensor"]);
    }
}

#[test]
fn an_inputs_word_list_is_never_cut_or_removed() {
    let scratch = two_files();
    scratch.ok("convert a.vec -o a.npy");
    scratch.ok("convert b.vec -o b.npy");
    let run = scratch.shell("specnorm normalize - -o a.npy < a.npy");
    assert_eq!(run.status, Some(2));
    assert_says(&run.stderr, &["a.npy.vocab"]);
    scratch.refuses("convert a.npy --vocab b.npy.vocab --max-vocab 2 -o b.npy", &["b.npy.vocab"]);
    scratch.refuses("convert a.npy -o a.npy.vocab", &["would replace"]);
    scratch.refuses("normalize a.vec -o c.npy --save-transform c.npy.vocab", &["would replace"]);
    assert_eq!(scratch.load("b.npy"), scratch.load("b.vec"));

    scratch.ok("normalize a.npy -o a.npy");
    assert_eq!(scratch.load("a.npy").words(), scratch.load("a.vec").words());
}

#[test]
fn a_stale_or_orphaned_word_list_gets_a_note() {
    let scratch = two_files();
    scratch.ok("convert a.vec -o a.npy");
    scratch.write("a.npy.gz", gzip(&scratch.read("a.npy")));
    assert_says(&scratch.ok("convert a.npy.gz -o bare.csv -q").stderr, &["--vocab a.npy.vocab"]);
    assert_says(&scratch.ok("convert bare.csv -o a.npy -q").stderr, &["a.npy.vocab is removed"]);
}

#[test]
fn words_go_beside_the_file_that_a_link_leads_to() {
    let scratch = two_files();
    scratch.ok("convert a.vec -o v1.npy");
    scratch.link("v1.npy".as_ref(), "current.npy");
    scratch.write("current.npy.vocab", "other\n".repeat(30));
    scratch.refuses("convert current.npy -o c.vec", &["different words", "--vocab"]);
    scratch.ok("convert b.vec -o current.npy");
    for name in ["v1.npy", "current.npy"] {
        assert_eq!(scratch.load(name), scratch.load("b.vec"));
    }
}

#[test]
fn runs_into_one_name_never_mix_a_matrix_with_other_words() {
    let scratch = two_files();
    let either = [scratch.load("a.vec"), scratch.load("b.vec")];
    scratch.save("x.npy", &either[0]);
    std::thread::scope(|scope| {
        for rows in &either {
            scope.spawn(|| (0..100).for_each(|_| scratch.save("x.npy", rows)));
        }
        for _ in 0..100 {
            assert!(either.contains(&scratch.load("x.npy")));
        }
    });
    assert_eq!(scratch.files(), ["a.vec", "b.vec", "x.npy", "x.npy.vocab"]);
}

#[test]
fn the_extension_of_another_format_is_refused() {
    let scratch = two_files();
    for name in ["x.h5", "x.pt", "x.arrow", "x.faiss.gz", "x.ZIP"] {
        scratch.refuses(&format!("convert a.vec -o {name}"), &["cannot write", ".npy"]);
    }
}

#[test]
fn a_junit_report_holds_the_trouble() {
    let scratch = two_files();
    scratch.write("cut.vec", "3 1\na 1\n");
    for (file, cause) in [("cut.vec", "says 3 rows"), ("missing.vec", "No such file")] {
        scratch.ok("check a.vec --max-condition 1e6 --junit j.xml");
        scratch.exits(2, &format!("check {file} --max-condition 1e6 --junit j.xml"));
        assert_says(&fs::read_to_string(scratch.path("j.xml")).unwrap(), &["errors=\"1\"", cause]);
    }
}

#[test]
fn labels_are_no_formulas_in_a_spreadsheet() {
    let scratch = Scratch::new();
    let text = "6 1\n=1+1 1.0\n@SUM(A1) 2.0\n'=x 3.0\n-ing 4.0\n's 5.0\n+a|b 6.0\n";
    scratch.write("a.vec", text);
    assert_says(&scratch.ok("convert a.vec -o a.csv -q").stderr, &["4 labels", "--raw-labels"]);
    let escaped = ",0\n'=1+1,1.0\n'@SUM(A1),2.0\n''=x,3.0\n-ing,4.0\n's,5.0\n'+a|b,6.0\n";
    assert_eq!(scratch.read("a.csv"), escaped.as_bytes());
    assert_eq!(scratch.ok("convert a.csv -o - --to vec").text(), text);
    assert_says(&scratch.ok("convert a.vec -o - --to csv --raw-labels").text(), &["\n=1+1,"]);
    assert_says(&scratch.ok("convert a.csv -o - --to vec --raw-labels").text(), &["\n'=1+1 "]);
}

#[test]
fn no_escape_sequence_reaches_a_terminal() {
    let scratch = Scratch::new();
    let mut command = scratch.command("convert a -o b --to \x1b]0;x\x07");
    let complaint = command.env("CLICOLOR_FORCE", "1").output().unwrap().stderr;
    assert_says(&String::from_utf8(complaint).unwrap(), &["\\u{1b}]0;x"]);

    scratch.write("a.vec", "1 1\n\x1b[2Jword 1\n");
    let on_terminal = |options| {
        scratch.shell(&format!("script -qec 'specnorm convert a.vec -q -o - {options}' /dev/null"))
    };
    assert_says(&on_terminal("").text(), &["\\u{1b}[2Jword 1.0"]);
    assert_says(&on_terminal("--to npy").text(), &["this is a terminal"]);
}

#[test]
fn surprises_in_the_data_get_a_note_even_when_quiet() {
    let scratch = Scratch::new();
    scratch.write("a.vec", "4 2\nnew york 1 2\nb 0 0\nc 3 -1\nd 2 2\n");
    assert_says(&scratch.ok("convert a.vec -o b.vec -q").stderr, &["1 word with a space"]);
    scratch.write("pairs", "c c\nd d\n");
    for command in [
        "fit a.vec -o t",
        "apply t a.vec -o b.npy",
        "normalize a.vec -o b.npy",
        "stats a.vec -p C",
        "align a.vec b.npy -d pairs -o out",
        "sweep a.vec b.npy -d pairs --test pairs",
    ] {
        assert_says(&scratch.pipe(&format!("{command} -q"), b"").stderr, &["1 zero row moved"]);
    }
}

#[test]
fn replacing_an_input_drops_nothing_that_was_not_read() {
    let scratch = two_files();
    scratch.refuses("normalize a.vec -o a.vec --max-vocab 10", &["rows after the first 10"]);
    scratch.ok("normalize a.vec -o a.vec --max-vocab 30");
    let values = floats(&[1.0, 2.0, 3.0, 5.0]);
    let tensor = TensorView::new(Dtype::F32, vec![2, 2], &values).unwrap();
    scratch.write("m.safetensors", safetensors::serialize([("emb", tensor)], None).unwrap());
    scratch.refuses("convert m.safetensors -o m.safetensors", &["tensor's name"]);
    scratch.write("a.zip", zip(&[("a.vec", &scratch.read("a.vec")), ("LICENSE", b"x")]));
    scratch.refuses("convert a.zip -o a.zip --to vec", &["cannot write"]);
}
