//! Ordinary files, in every format and as people save them.

use half::{bf16, f16};
use ndarray::array;
use safetensors::{Dtype, tensor::TensorView};

use crate::support::*;

const CLEAN: &str = "3 2\nthe 0.5 -1.25\nof 2.0 0.75\nhaus -0.125 4.5\n";
const BARE: &str = "0,1\n0.5,-1.25\n2.0,0.75\n-0.125,4.5\n";
const VALUES: [f32; 6] = [0.5, -1.25, 2.0, 0.75, -0.125, 4.5];

/// Reads from a pipe, so that only the content can tell the format.
#[track_caller]
fn assert_reads(input: impl AsRef<[u8]>, options: &str, expected: impl AsRef<[u8]>) -> String {
    let run = Scratch::new().pipe(&format!("convert - -o - -q {options}"), input.as_ref());
    let shown = |bytes: &[u8]| bytes.escape_ascii().to_string();
    assert_eq!(
        shown(&run.stdout),
        shown(expected.as_ref()),
        "{}\n{}",
        shown(input.as_ref()),
        run.stderr
    );
    run.stderr
}

#[test]
fn text_as_people_save_it() {
    let body = &CLEAN[4..];
    for text in [CLEAN, body] {
        for variant in [
            text.replace('\n', " \n"),
            text.replace('\n', "\r\n"),
            text.trim_end().into(),
            format!("\n{}\n", text.replace('\n', "\n \n")),
            text.replace(' ', "\t"),
            text.replace(' ', "   "),
            text.replace("the ", "the\t").replace("of ", "of\t").replace("haus ", "haus\t"),
            format!("\u{feff}{text}"),
            text.replace('.', ","),
            text.replace('.', ",").replace(' ', "\t"),
        ] {
            assert_eq!(assert_reads(variant, "--to vec", CLEAN), "");
        }
        let units = || format!("\u{feff}{text}").encode_utf16().collect::<Vec<_>>();
        assert_reads(
            units().iter().flat_map(|unit| unit.to_le_bytes()).collect::<Vec<_>>(),
            "--to vec",
            CLEAN,
        );
        assert_reads(
            units().iter().flat_map(|unit| unit.to_be_bytes()).collect::<Vec<_>>(),
            "--to vec",
            CLEAN,
        );
    }
    assert_says(
        &assert_reads(format!("# my vectors, 2024\n{CLEAN}"), "", CLEAN),
        &["skipped 1 line"],
    );
}

#[test]
fn every_spelling_of_a_number() {
    let input = "1 8\nw 1e-05 1E+2 +0.5 .5 5. -0 0.10000000149011612 1e30\n";
    assert_reads(input, "", "1 8\nw 0.00001 100.0 0.5 0.5 5.0 -0.0 0.1 1e+30\n");
}

#[test]
fn words_are_bytes() {
    let mut words: Vec<&[u8]> = [
        "2010",
        "nan",
        "1e5",
        "a\u{a0}b",
        "\u{85}",
        "x\u{2028}",
        "\u{3000}",
        "\"",
        "#",
        "new york",
        "same",
        "same",
    ]
    .map(str::as_bytes)
    .into();
    words.push(b"zee\xc3n");
    let body =
        words.iter().flat_map(|word| [word, &b" 0.0 1.5\n"[..]].concat()).collect::<Vec<_>>();
    let with_header = [b"13 2\n", &body[..]].concat();
    assert_reads(&with_header, "", &with_header);
    assert_reads(&body, "--to vec", &with_header);
    assert_reads("<html> 1 2\nb 3 4\n", "", "<html> 1.0 2.0\nb 3.0 4.0\n");
}

#[test]
fn a_quote_is_a_word_in_tab_separated_text() {
    let expected = "3 1\n\" 1.5\n\"a 2.5\nb\" 3.5\n";
    assert_reads("3\t1\n\"\t1.5\n\"a\t2.5\nb\"\t3.5\n", "", expected);
    assert_reads("\"\t1.5\n\"a\t2.5\nb\"\t3.5\n", "--to vec", expected);
}

#[test]
fn an_unescaped_quote_swallows_no_rows() {
    assert_reads("w,x\n\",1.5\nof,2.5\n5\",3.5\n", "--to vec", "3 1\n\" 1.5\nof 2.5\n5\" 3.5\n");
}

#[test]
fn tables_from_pandas_r_and_spreadsheets() {
    let rows = "the,0.5,-1.25\nof,2,0.75\nhaus,-0.125,4.5\n";
    let quoted = "\"the\",0.5,-1.25\n\"of\",2,0.75\n\"haus\",-0.125,4.5\n";
    for table in [
        rows.to_owned(),
        format!(",0,1\n{rows}"),
        format!("word,0,1\n{rows}"),
        format!("word,x,y\r\n{rows},,\n"),
        format!("\"\",\"V1\",\"V2\"\n{quoted}"),
        format!("\"V1\",\"V2\"\n{quoted}"),
        format!("sep=;\nword;x;y\n{}", rows.replace(',', ";").replace('.', ",")),
        format!("word\tx\ty\n{}", rows.replace(',', "\t")),
        rows.replace(',', ", "),
    ] {
        assert_reads(table, "--to vec", CLEAN);
    }
    for bare in [BARE, &BARE[4..], &BARE.replace(',', "\t")] {
        assert_reads(bare, "--to csv", BARE);
    }
    let named = BARE.replace("0,1\n", "x,y\n");
    assert_reads(&named, "--to csv", &named);
    let labels = ",0\n\"a,b\",1.0\n\"say \"\"hi\"\"\",2.0\n\"two\nlines\",3.0\n7,4.0\n";
    assert_reads(labels, "", labels);
}

#[test]
fn flags_override_the_guesses_about_a_table() {
    assert_reads("7,0.5\n8,1.5\n", "--labels --to vec", "2 1\n7 0.5\n8 1.5\n");
    assert_reads("7,0.5\n8,1.5\n", "--no-labels", "0,1\n7.0,0.5\n8.0,1.5\n");
    assert_reads("0,1\n0,1\n", "--no-header", "0,1\n0.0,1.0\n0.0,1.0\n");
    assert_reads("10,20\n0.5,1\n", "--header", "0,1\n0.5,1.0\n");
    assert_reads("2010 5\nb 6\n", "--from glove --to vec", "2 1\n2010 5.0\nb 6.0\n");
    assert_reads("word 0 1\na 2 3\n", "--header", "a 2.0 3.0\n");
    assert_reads("0.5 1\n2 3\n", "--no-labels --to csv", "0,1\n0.5,1.0\n2.0,3.0\n");
}

#[test]
fn word2vec_binary_with_and_without_newlines() {
    let binary = |end: &[u8]| {
        let rows = ["the ", "of ", "haus "].iter().zip(VALUES.chunks(2));
        [
            b"3 2\n".to_vec(),
            rows.flat_map(|(word, row)| [word.as_bytes(), &floats(row), end].concat()).collect(),
        ]
        .concat()
    };
    assert_reads(binary(b""), "--to vec", CLEAN);
    assert_reads(binary(b"\n"), "--to vec", CLEAN);
    assert_reads(CLEAN, "--to word2vec", binary(b"\n"));
}

#[test]
fn a_column_major_matrix_of_several_megabytes() {
    let (scratch, rows) = (Scratch::new(), noise(2601, 601, 1).mapv(|value| value as f32));
    let by_column: Vec<_> = rows.t().iter().copied().collect();
    scratch.write("in.npy", npy("<f4", "True", "(2601, 601)", &floats(&by_column)));
    assert!(scratch.load("in.npy").vectors() == rows);
    scratch.ok("convert in.npy -o head.npy --max-vocab 1030");
    assert!(scratch.load("head.npy").vectors() == rows.slice(ndarray::s![..1030, ..]));
}

#[test]
fn npy_of_every_type_and_order() {
    let by_column = [0, 2, 4, 1, 3, 5].map(|index| VALUES[index]);
    for (order, values) in [("False", VALUES), ("True", by_column)] {
        for (descr, body) in [
            ("<f4", floats(&values)),
            (">f4", values.map(f32::to_be_bytes).concat()),
            ("<f2", values.map(|value| f16::from_f32(value).to_le_bytes()).concat()),
            (">f8", values.map(|value| f64::from(value).to_be_bytes()).concat()),
        ] {
            assert_reads(npy(descr, order, "(3, 2)", &body), "--to csv", BARE);
        }
    }
}

#[test]
fn one_tensor_of_a_model_file() {
    let halves = VALUES.map(|value| f16::from_f32(value).to_le_bytes()).concat();
    let (brains, singles) =
        (VALUES.map(|value| bf16::from_f32(value).to_le_bytes()).concat(), floats(&VALUES));
    let tensors =
        [("a", Dtype::F16, &halves), ("b", Dtype::BF16, &brains), ("c", Dtype::F32, &singles)];
    let views = tensors
        .map(|(name, dtype, data)| (name, TensorView::new(dtype, vec![3, 2], data).unwrap()));
    let (scratch, model) = (Scratch::new(), safetensors::serialize(views, None).unwrap());
    scratch.write("model", &model);
    for name in ["a", "b", "c"] {
        assert_reads(&model, &format!("--tensor {name} --to csv"), BARE);
        assert_eq!(
            scratch.ok(&format!("convert model --tensor {name} -o - --to csv")).text(),
            BARE
        );
    }
    scratch.refuses("convert model -o out.npy", &["3 matrices", "--tensor", "b (3 × 2)"]);
}

#[test]
fn compression_and_archives() {
    let (head, tail) = CLEAN.as_bytes().split_at(9);
    let zstd = |bytes| zstd::encode_all(bytes, 1).unwrap();
    assert_reads([gzip(head), gzip(tail)].concat(), "", CLEAN);
    assert_reads([zstd(head), zstd(tail)].concat(), "", CLEAN);
    assert_reads(
        zip(&[("__MACOSX/._a.vec", b"x"), ("README.txt", b"x"), ("a.vec", CLEAN.as_bytes())]),
        "",
        CLEAN,
    );
    let scratch = Scratch::new();
    scratch.write("two.zip", zip(&[("a.vec", head), ("b.vec", tail)]));
    scratch.refuses("convert two.zip -o out.vec", &["2 files", "\"a.vec\", \"b.vec\""]);
}

#[test]
fn the_extension_picks_the_output_format() {
    let scratch = Scratch::new();
    scratch.write("in", &CLEAN[4..]);
    for (name, start) in [
        ("a.txt", &b"the 0.5"[..]),
        ("a.vec", b"3 2\nthe 0.5"),
        ("a.TSV", b"\t0\t1\n"),
        ("a.npy.gz", b"\x1f\x8b"),
        ("a.bin.zst", b"\x28\xb5"),
    ] {
        scratch.ok(&format!("convert in -o {name}"));
        assert!(scratch.read(name).starts_with(start), "{name}");
        assert_eq!(scratch.load(name), scratch.load("in"));
    }
}

#[test]
fn words_of_a_matrix_live_in_a_sidecar() {
    let scratch = Scratch::new();
    scratch.write("in.vec", CLEAN);
    scratch.write("bare.csv", BARE);
    scratch.ok("convert in.vec -o a.npy");
    assert_eq!(scratch.read("a.npy.vocab"), b"the\nof\nhaus\n");
    assert_says(&scratch.ok("convert in.vec -o - --to npy").stderr, &["words are not written"]);

    scratch.write("a.npy.vocab", "the\nof\n");
    scratch.refuses("convert a.npy -o out.vec", &["a.npy.vocab", "2 words", "3 rows"]);
    scratch.write("a.npy.vocab", "the\nof\nhaus\nmore\n");
    scratch.refuses("convert a.npy -o out.vec", &["4 words", "3 rows"]);
    scratch.refuses("convert a.npy -o out.vec --max-vocab 1", &["4 words", "3 rows"]);
    scratch.refuses("normalize a.npy -o out.vec --save-transform a.npy.vocab", &["would replace"]);
    scratch.write("words", "\u{feff}the\r\nof\r\nhaus\r\n\r\n");
    assert_eq!(scratch.ok("convert a.npy --vocab words -o - --to vec").text(), CLEAN);

    scratch.ok("convert bare.csv -o a.npy");
    assert!(!scratch.path("a.npy.vocab").exists());
    assert_says(&scratch.ok("convert a.npy -o numbered.vec").stderr, &["numbered"]);
    assert_eq!(scratch.load("numbered.vec").words().unwrap().word(2), b"2");
    assert_eq!(scratch.load("a.npy").vectors(), array![[0.5, -1.25], [2.0, 0.75], [-0.125, 4.5]]);
}

#[test]
fn max_vocab_reads_no_further() {
    assert_reads("9 1\na 1\nb 2\nbroken", "--max-vocab 2", "2 1\na 1.0\nb 2.0\n");
    assert_reads(CLEAN, "--max-vocab 50", CLEAN);
}

#[test]
fn gzip_may_be_padded_with_zeros() {
    for padding in [1, 512] {
        assert_reads([gzip(CLEAN.as_bytes()), vec![0; padding]].concat(), "", CLEAN);
    }
}

#[test]
fn zstd_may_have_a_long_window() {
    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    encoder.window_log(30).unwrap();
    std::io::Write::write_all(&mut encoder, CLEAN.as_bytes()).unwrap();
    assert_reads(encoder.finish().unwrap(), "", CLEAN);
}

#[test]
fn deflate64_zips_are_read_and_other_methods_get_advice() {
    // Deflate without long matches is valid Deflate64, so only the method's number changes.
    let with_method = |method| {
        let mut packed = zip(&[("a.vec", CLEAN.as_bytes())]);
        let directory = packed.windows(4).rposition(|bytes| bytes == b"PK\x01\x02").unwrap();
        packed[8] = method;
        packed[directory + 10] = method;
        packed
    };
    assert_reads(with_method(9), "", CLEAN);
    let scratch = Scratch::new();
    scratch.write("bzip2.zip", with_method(12));
    scratch.refuses("convert bzip2.zip -o out.vec", &["unpack it first"]);
}

#[test]
fn max_vocab_minus_one_reads_all_rows() {
    assert_reads(CLEAN, "--max_vocab -1", CLEAN);
    Scratch::new().refuses("convert data/en.vec -o out.vec --max-vocab -2", &["above 0"]);
}
