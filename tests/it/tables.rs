//! Tables of named columns, and the layouts of public bug reports in `tests/awkward`.

use specnorm::Embeddings;

use crate::support::*;

fn awkward() -> Scratch {
    let scratch = Scratch::new();
    for entry in project().join("tests/awkward").read_dir().unwrap() {
        let entry = entry.unwrap();
        scratch.write(entry.file_name().to_str().unwrap(), std::fs::read(entry.path()).unwrap());
    }
    scratch
}

fn words(rows: &Embeddings) -> String {
    let words = rows.words().into_iter().flat_map(|words| words.iter());
    words.map(String::from_utf8_lossy).collect::<Vec<_>>().join("|")
}

fn text(scratch: &Scratch, name: &str) -> String {
    String::from_utf8(scratch.read(name)).unwrap()
}

#[test]
fn awkward_files_give_the_clean_values() {
    let scratch = awkward();
    let clean = scratch.load("clean.vec");
    let animals = "cat|dog|bird";
    for (name, labels) in [
        ("float-ids.csv", "0.0|1.0|2.0"),
        ("index-and-id.csv", "501|502|503"),
        ("class-last.csv", animals),
        ("index-and-word.csv", animals),
        ("list.csv", animals),
        ("list-numpy.csv", animals),
        ("list-then-class.csv", ""),
        ("spaced-cell.csv", animals),
        ("spaced-cell-header.csv", animals),
        ("tab-then-commas.tsv", animals),
        ("titles-tab.txt", "cat|ENTITY/New York|ENTITY/Apollo 11"),
        ("savetxt.txt", ""),
        ("r-table.txt", animals),
        ("rows.jsonl", animals),
        ("rows.fvecs", ""),
        ("rows.fbin", ""),
    ] {
        let rows = scratch.load(name);
        assert_eq!((rows.vectors(), &*words(&rows)), (clean.vectors(), labels), "{name}");
    }
    assert_eq!(scratch.load("int8.npy").vectors(), &(clean.vectors() * 64.0));
    assert_eq!(scratch.load("one-vector.npy").vectors().dim(), (1, 4));
    scratch.ok("convert cut.vec --repair -o kept.vec");
    assert_eq!(words(&scratch.load("kept.vec")), "a");
}

#[test]
fn what_cannot_be_read_is_named() {
    let scratch = awkward();
    scratch.write("joined.npy", scratch.read("clean.npy").repeat(2));
    scratch.write("dots.csv", "text,v\na,[0.5 0.25 ... 1. 2.]\n");
    scratch.write("split.csv", "a,[0.5,0.25,0.75]\nb,[0.5,0.25,0.5]\n");
    scratch.write("stray.tsv", "id\ttext\tv\na\t\"x\t[1.5]\nb\ty\"z\t[2.5]\nc\tz\t[3.5]\n");
    scratch.write("cut.json", r#"[{"v":[1.5]},{"v":[2.5]}"#);
    scratch.write("nested.jsonl", r#"{"id":"a","r":{"embedding":[0.5,1]},"n":3}"#);
    scratch.write("split.json", r#"{"columns":["a","b"],"index":[0,1],"data":[[0.5,1],[2,3]]}"#);
    scratch.write("hole.jsonl", r#"{"id":"a","e0":0.5,"e1":null,"e2":1.5}"#);
    scratch.write("title.jsonl", [b"# vectors\n", &scratch.read("rows.jsonl")[..]].concat());
    for (input, phrase) in [
        ("nested.jsonl", "doubtful"),
        ("split.json", "doubtful"),
        ("hole.jsonl", "\"e1\" holds neither"),
        ("title.jsonl", "not a JSON object"),
        ("phrase.bin", "a space"),
        ("space-word.vec", "no word"),
        ("clean.npy --vocab scored.vocab", "more columns"),
        ("tensors.tsv --vocab metadata.tsv", "more columns"),
        ("rows.arrow", "Arrow"),
        ("raw-floats.bin", "binary"),
        ("old-fasttext.bin", "binary"),
        ("torch-like.pt", "PyTorch"),
        ("sparse.txt", "sparse"),
        ("na-cell.csv", "\"n/a\""),
        ("joined.npy --repair", "second npy file"),
        ("dots.csv", "NumPy cut"),
        ("split.csv", "[0.5"),
        ("stray.tsv", "stray quote"),
        ("cut.json", "breaks off"),
        ("clean.vec --column x", "for tables"),
    ] {
        scratch.refuses(&format!("convert {input} -o out.npy"), &[phrase]);
    }
}

#[test]
fn pairs_are_read_as_they_are_published() {
    let scratch = awkward();
    for set in ["sim.tsv", "simlex-like.txt", "raters.txt"] {
        let result = scratch.ok(&format!("eval similarity clean.vec {set} --json")).json();
        assert!((number(&result["mean"]) - 0.5).abs() < 1e-9, "{set}");
    }
    scratch.write("extra.tsv", "cat\tcat\tnoun\ndog\tdog\tnoun\n");
    for (dictionary, counts) in
        [("dict-title.tsv", [3, 0]), ("phrase-dict.txt --repair", [2, 1]), ("extra.tsv", [2, 0])]
    {
        let result =
            scratch.ok(&format!("eval bli clean.vec clean.vec -d {dictionary} --json")).json();
        assert_eq!(
            [&result["evaluated"], &result["skipped"]],
            counts.map(serde_json::Value::from).each_ref()
        );
    }
    scratch.refuses("eval bli clean.vec clean.vec -d dict-cr.tsv", &["carriage return"]);
    scratch.refuses("eval similarity clean.vec sim-na.tsv", &["\"n/a\""]);
    scratch.write("first-na.tsv", "cat\tdog\tNaN\ncat\tbird\t1\n");
    scratch.refuses("eval similarity clean.vec first-na.tsv", &["\"NaN\""]);
    scratch.refuses("eval similarity uris.txt.gz sim.tsv", &["/c/en/cat", "\"cat\""]);
    assert_eq!(scratch.ok("eval foscttm nodes-a.emb nodes-b.emb --json").json()["foscttm"], 0.0);
}

#[test]
fn other_columns_travel_unchanged_in_text() {
    let scratch = Scratch::new();
    for (name, before, after) in [
        (
            "a.csv",
            "id,text,v,year\n7,\"a, \"\"b\"\"\n\nc,1\",\"[3, 4]\",\n8,,[0. 2.\t],1999\n",
            "id,text,v,year\n7,\"a, \"\"b\"\"\n\nc,1\",\"[0.6,0.8]\",\n8,,\"[0,1]\",1999\n",
        ),
        (
            "b.csv",
            "x1;x2;n;note\n0,75;1;2;ok\n0;2,5;3;no\n",
            "x1;x2;n;note\n0.6;0.8;2;ok\n0;1;3;no\n",
        ),
        (
            "c.jsonl",
            "{\"_id\": 12345678901234567890, \"v\": [3, 4], \"m\": {\"a\": [1.10, null]}}\n",
            "{\"_id\":12345678901234567890,\"v\":[0.6,0.8],\"m\":{\"a\": [1.10, null]}}\n",
        ),
    ] {
        scratch.write(name, before);
        scratch.refuses(&format!("convert {name} -o {name} --to glove"), &["lose its columns"]);
        let run = scratch.ok(&format!("convert {name} -o out.npy"));
        assert_says(&run.stderr, &["vectors from", "does not get the columns"]);
        scratch.ok(&format!("normalize {name} -o {name} -p L"));
        assert_eq!(
            text(&scratch, name).replace(".0,", ",").replace(".0;", ";").replace(".0]", "]"),
            after
        );
    }
}

#[test]
fn every_form_of_a_table_gives_the_same_rows() {
    let scratch = Scratch::new();
    for content in [
        "[\n {\n  \"word\": \"a\",\n  \"v\": [\n 0.5,\n 1\n ]\n },\n {\"word\": \"b\", \"v\": [2, 3]}\n]\n",
        "{\n\"word\": \"a\", \"v\": [0.5, 1]}\n{\n\"v\": [2, 3], \"word\": \"b\"}",
        "{\"a\": [0.5, 1], \"b\": [2, 3]}",
        "\u{feff}{\"t\": \"a\", \"x0\": 0.5, \"x1\": 1, \"n\": 4}\r\n\r\n{\"t\": \"b\", \"x0\": 2, \"x1\": 3, \"n\": 5}",
        "{\"m\":{\"v\":[7,8]},\"id\":\"a\",\"v\":[0.5,1]}\n{\"id\":\"b\",\"v\":[2, 3],\"t\":\"\\\"v\\\":[9,9]\"}",
        "text,v\na,\"[0.5\n 1. ]\"\nb,\"[2.\n 3.]\"\n",
        ",,1\na,0.5,1\nb,2.0,3\n",
        "{\"id\":\"a\",\"n\":1,\"v\":\"[0.5, 1]\"}\n{\"id\":\"b\",\"n\":2,\"v\":\"[2, 3]\"}",
        "p,q,word\n0.5,1.0,a\n2.0,3.0,b\n",
        "text,ID2,CD4\na,0.5,1\nb,2,3\n",
    ] {
        scratch.write("t.txt", content);
        let rows = scratch.load("t.txt");
        assert_eq!(
            (rows.vectors(), &*words(&rows)),
            (&ndarray::array![[0.5, 1.0], [2.0, 3.0]], "a|b"),
            "{content}"
        );
    }
}

#[test]
fn two_readings_are_refused_and_the_named_flag_settles_them() {
    let scratch = Scratch::new();
    scratch.write(
        "two.jsonl",
        "{\"a\":[1.5,2],\"b\":[3,4,5],\"n\":1}\n{\"a\":[2,1],\"b\":[5,4,3],\"n\":2}\n",
    );
    scratch.refuses("convert two.jsonl -o out.vec", &["\"a\", \"b\"", "--column"]);
    scratch.ok("convert two.jsonl -o out.vec --column b --id n");
    assert_eq!((scratch.load("out.vec").dim(), &*words(&scratch.load("out.vec"))), (3, "1|2"));
    let report = scratch.ok("stats two.jsonl two.jsonl --column a --column b --json").json();
    assert_eq!([0, 1].map(|index| number(&report["spaces"][index]["dim"])), [2.0, 3.0]);

    scratch.write("classes.csv", "1,0.5,0.25\n1,0.75,0.5\n2,1.5,0.5\n");
    scratch.refuses("convert classes.csv -o out.vec", &["--labels"]);
    scratch.ok("convert classes.csv -o out.vec --column 2:3 --id 1");
    assert_eq!(words(&scratch.load("out.vec")), "1|1|2");
}

#[test]
fn a_null_or_short_vector_is_a_damaged_row() {
    let scratch = Scratch::new();
    for damaged in ["null", "[1,null]", "[1]", "[1,NaN]"] {
        let row = |id, vector| format!("{{\"id\":{id},\"v\":{vector}}}\n");
        scratch.write("t.jsonl", [row(1, "[1.5,2]"), row(2, damaged), row(3, "[2,1]")].concat());
        scratch.refuses("convert t.jsonl -o out.jsonl", &["t.jsonl:2", "--repair"]);
        scratch.ok("convert t.jsonl -o out.jsonl --repair");
        assert_eq!(words(&scratch.load("out.jsonl")), "1|3");
    }
}

#[test]
fn f16_halves_the_values_and_refuses_large_ones() {
    let scratch = awkward();
    for name in ["h.npy", "h.safetensors", "h.parquet"] {
        scratch.ok(&format!("convert clean.vec -o {name} --dtype f16"));
        assert_eq!(scratch.load(name), scratch.load("clean.vec"));
        scratch.write("large.vec", "1 1\na 70000\n");
        scratch.refuses(&format!("convert large.vec -o {name} --dtype f16"), &["65,504"]);
    }
    scratch.refuses("convert clean.vec -o h.vec --dtype f16", &["--dtype"]);
}

#[test]
fn a_parquet_footer_that_promises_the_impossible_is_refused() {
    // In Thrift's compact encoding: version 1, and then a schema.
    let version = b"\x15\x02";
    let most = b"\xfe\xff\xff\xff\x07";
    let root_with = |children: &[u8]| [b"\x19\x1c\x48\x01r\x15", children, b"\x00"].concat();
    let one_column = b"\x19\x2c\x48\x01r\x15\x02\x00\x15\x08\x25\x00\x18\x01x\x00";
    let scratch = Scratch::new();
    for rest in [
        [&b"\x19\xfc"[..], most].concat(),
        [&root_with(b"\xfe\xff\xff\xff\x0f")[..], b"\x16\x02\x19\x0c\x00"].concat(),
        [&one_column[..], b"\x16\x02\x19\xfc", most].concat(),
        [&one_column[..], b"\x16", most, b"\x19\x0c\x00"].concat(),
    ] {
        let footer = [&version[..], &rest].concat();
        let length = (footer.len() as u32).to_le_bytes();
        scratch.write("a.parquet", [b"PAR1", &footer[..], &length, b"PAR1"].concat());
        let run =
            scratch.shell("ulimit -v 1000000; specnorm convert a.parquet -o a.npy --threads 1");
        assert_eq!(run.status, Some(2), "{}", run.stderr);
        assert_says(&run.stderr, &["cannot read this Parquet file"]);
    }
}

#[test]
fn coordinates_keep_their_names() {
    let scratch = Scratch::new();
    for table in ["name,age,\"a,b\"\nx,1.5,2.5\n", "id,p,q,note\nx,1.5,2.5,ok\n"] {
        scratch.write("t.csv", table);
        assert_says(&scratch.ok("convert t.csv -o t.csv").stderr, &["vectors from"]);
        assert_eq!(text(&scratch, "t.csv"), table);
        assert_says(&scratch.ok("normalize t.csv -o - -p R").text(), &[",x0,x1"]);
    }
}
