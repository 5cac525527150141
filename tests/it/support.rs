//! A scratch folder to run the binary in, and seeded data.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use ndarray::{Array1, Array2, Axis};
use ndarray_linalg::{QR, SVD};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::Value;
use specnorm::{Embeddings, Pipeline, Recipe, format};

pub const PIPELINES: [&str; 12] = [
    "None",
    "C",
    "L",
    "PR",
    "GeoMediaN",
    "SN",
    "C+L",
    "C+SN+L",
    "I-C+L",
    "I-C+SN+L",
    "SSV",
    "SSVZ",
];

/// A temporary folder in which `data` and `golden` lead to the project's.
pub struct Scratch(tempfile::TempDir);

pub struct Run {
    pub status: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Run {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).into_owned()
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.stdout).unwrap()
    }
}

pub fn project() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

impl Scratch {
    pub fn new() -> Self {
        let scratch = Self(tempfile::tempdir().unwrap());
        scratch.link(&project().join("data"), "data");
        scratch.link(&project().join("tests/golden"), "golden");
        scratch
    }

    pub fn link(&self, original: &Path, name: &str) {
        std::os::unix::fs::symlink(original, self.path(name)).unwrap();
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn save(&self, name: &str, embeddings: &Embeddings) {
        format::save(self.path(name), embeddings).unwrap();
    }

    pub fn load(&self, name: &str) -> Embeddings {
        format::load(self.path(name)).unwrap()
    }

    /// The names in the folder, apart from the two links.
    pub fn files(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.retain(|name| name != "data" && name != "golden");
        names.sort();
        names
    }

    /// The binary with `arguments`, which are split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_specnorm"));
        command.args(arguments.split_whitespace()).current_dir(self.0.path());
        command
    }

    /// A shell script that finds the binary as `specnorm`.
    pub fn shell(&self, script: &str) -> Run {
        let folder = Path::new(env!("CARGO_BIN_EXE_specnorm")).parent().unwrap();
        let path = format!("{}:{}", folder.display(), std::env::var("PATH").unwrap());
        // With a bare name, spawning would fork, and two forks at once can hang in OpenBLAS.
        run(
            Command::new("/bin/bash")
                .args(["-ec", script])
                .env("PATH", path)
                .current_dir(self.0.path()),
            b"",
        )
    }

    pub fn pipe(&self, arguments: &str, input: &[u8]) -> Run {
        run(&mut self.command(arguments), input)
    }

    #[track_caller]
    pub fn exits(&self, status: i32, arguments: &str) -> Run {
        let run = self.pipe(arguments, b"");
        assert_eq!(run.status, Some(status), "{arguments}\n{}{}", run.text(), run.stderr);
        run
    }

    #[track_caller]
    pub fn ok(&self, arguments: &str) -> Run {
        self.exits(0, arguments)
    }

    /// The most memory that a successful run held, as last seen before its end.
    #[track_caller]
    pub fn peak_megabytes(&self, arguments: &str) -> f64 {
        let mut child = self.command(arguments).arg("-q").stdout(Stdio::null()).spawn().unwrap();
        let mut peak = 0.0;
        while child.try_wait().unwrap().is_none() {
            let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
            if let Some(line) = status.lines().find_map(|line| line.strip_prefix("VmHWM:")) {
                peak = line.trim_end_matches("kB").trim().parse::<f64>().unwrap() * 1024.0 / 1e6;
            }
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        assert!(child.wait().unwrap().success() && peak > 0.0, "{arguments}");
        peak
    }

    /// Expects exit status 2, every phrase in the message, and no new file.
    #[track_caller]
    pub fn refuses(&self, arguments: &str, phrases: &[&str]) {
        let before = self.files();
        assert_says(&self.exits(2, arguments).stderr, phrases);
        assert_eq!(self.files(), before);
    }
}

fn run(command: &mut Command, input: &[u8]) -> Run {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap()
    });
    Run {
        status: output.status.code(),
        stdout: output.stdout,
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

#[track_caller]
pub fn assert_says(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "{phrase:?} is missing from:\n{text}");
    }
}

#[track_caller]
pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn zip(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, bytes) in entries {
        writer.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        writer.write_all(bytes).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

pub fn npy(descr: &str, order: &str, shape: &str, body: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{descr}', 'fortran_order': {order}, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), body]
        .concat()
}

pub fn floats(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

/// Independent, nearly normal values of variance 1.
pub fn noise(rows: usize, dim: usize, seed: u64) -> Array2<f64> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    Array2::from_shape_fn((rows, dim), |_| (0..3).map(|_| random.random_range(-1.0..1.0)).sum())
}

pub fn rotation(dim: usize, seed: u64) -> Array2<f64> {
    noise(dim, dim, seed).qr().unwrap().0
}

/// Rows off the origin with a few strong directions, like real embeddings.
pub fn skewed(rows: usize, dim: usize, seed: u64) -> Array2<f64> {
    let strengths = Array1::from_shape_fn(dim, |column| 1.0 + 20.0 / (1 + column * column) as f64);
    (noise(rows, dim, seed) * strengths).dot(&rotation(dim, seed + 1)) + 0.7
}

/// The rows, with the words `{prefix}0`, `{prefix}1`, ….
pub fn named(prefix: &str, matrix: &Array2<f64>) -> Embeddings {
    let words = (0..matrix.nrows()).map(|row| format!("{prefix}{row}")).collect();
    Embeddings::new(Some(words), matrix.mapv(|value| value as f32)).unwrap()
}

pub fn matrix(embeddings: &Embeddings) -> Array2<f64> {
    embeddings.vectors().mapv(f64::from)
}

pub fn normalized(pipeline: &str, input: &Array2<f64>) -> Array2<f64> {
    matrix(
        &Recipe::from(pipeline.parse::<Pipeline>().unwrap())
            .normalize(&named("w", input))
            .unwrap()
            .1,
    )
}

pub fn singular_values(matrix: &Array2<f64>) -> Array1<f64> {
    matrix.svd(false, false).unwrap().1
}

pub fn unit(matrix: &Array2<f64>) -> Array2<f64> {
    let lengths = matrix.map_axis(Axis(1), |row| row.dot(&row).sqrt().max(f64::MIN_POSITIVE));
    matrix / &lengths.insert_axis(Axis(1))
}

pub fn largest(matrix: &Array2<f64>) -> f64 {
    assert!(matrix.iter().all(|value| value.is_finite()));
    matrix.fold(0.0, |largest, value| value.abs().max(largest))
}

/// Compares what no rotation changes: the dot products between rows, relative to the largest.
#[track_caller]
pub fn assert_same_products(
    found: &Array2<f64>,
    expected: &Array2<f64>,
    tolerance: f64,
    context: &str,
) {
    assert_eq!(found.dim(), expected.dim(), "{context}");
    let (found, expected) = (found.dot(&found.t()), expected.dot(&expected.t()));
    let error = largest(&(&found - &expected)) / largest(&expected);
    assert!(error <= tolerance, "{context}: off by {error:e}");
}
