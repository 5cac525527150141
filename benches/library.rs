//! The library's main calls on seeded data: parsing, formatting, each stage, and searching.

use std::{fs, path::Path};

use criterion::{BatchSize, Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use ndarray::Array2;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use specnorm::{
    Embeddings, Pipeline, Recipe, Silent,
    eval::{Metric, Translator},
    format::{self, Format, Output, WriteOptions},
};

const ROWS: usize = 20_000;
const DIM: usize = 300;

fn embeddings(rows: usize, dim: usize) -> Embeddings {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let value = |(_, column)| {
        0.05 + random.random_range(-1.0..1.0) * (0.1 + (column as f32 + 1.0).powf(-0.7))
    };
    let words = (0..rows).map(|row| format!("word{row}")).collect();
    Embeddings::new(Some(words), Array2::from_shape_fn((rows, dim), value)).unwrap()
}

fn write(rows: &Embeddings, path: &Path, format: Format, precision: Option<usize>) {
    let output =
        Output::create(path, &WriteOptions { precision, ..WriteOptions::default() }, format)
            .unwrap();
    output.write(rows.into(), &Silent).unwrap().commit().unwrap();
}

fn main_calls(criterion: &mut Criterion) {
    let folder = tempfile::tempdir().unwrap();
    for (rows, dim) in [(1000, 50), (200_000, 300), (20_000, 1024)] {
        let mut group = criterion.benchmark_group(format!("{rows}x{dim}"));
        group.sampling_mode(SamplingMode::Flat);
        let (rows, recipe) = (embeddings(rows, dim), Recipe::default());
        for extension in ["vec", "npy"] {
            let path = folder.path().join("rows").with_extension(extension);
            let save = || format::save(&path, &rows).unwrap();
            save();
            group.bench_function(format!("load {extension}"), |b| {
                b.iter(|| format::load(&path).unwrap())
            });
            group.bench_function(format!("save {extension}"), |b| {
                b.iter_batched(
                    || fs::remove_file(&path).unwrap(),
                    |()| save(),
                    BatchSize::PerIteration,
                )
            });
        }
        let transform = recipe.normalize(&rows).unwrap().0.transform;
        group.bench_function("normalize", |b| b.iter(|| recipe.normalize(&rows).unwrap()));
        group.bench_function("apply", |b| b.iter(|| transform.apply(&rows).unwrap()));
    }
}

fn formats(criterion: &mut Criterion) {
    let (rows, folder) = (embeddings(ROWS, DIM), tempfile::tempdir().unwrap());
    let mut group = criterion.benchmark_group("formats");
    group.throughput(Throughput::Elements((ROWS * DIM) as u64));
    let decimals = [(Format::Vec, Some(4)), (Format::Vec, Some(17))];
    for (format, precision) in Format::ALL.map(|format| (format, None)).into_iter().chain(decimals)
    {
        let name = precision
            .map_or(format.to_string(), |decimals| format!("{format}, {decimals} decimals"));
        let path = folder.path().join(&name);
        write(&rows, &path, format, precision);
        group.bench_function(format!("parse {name}"), |b| b.iter(|| format::load(&path).unwrap()));
        group.bench_function(format!("format {name}"), |b| {
            b.iter(|| write(&rows, Path::new("/dev/null"), format, precision))
        });
    }
}

fn stages(criterion: &mut Criterion) {
    let rows = embeddings(ROWS, DIM);
    for name in ["C", "L", "PR", "GeoMediaN", "SN", "SSV", "SSVZ", "I-C+SN+L"] {
        let recipe = Recipe::from(name.parse::<Pipeline>().unwrap());
        criterion.bench_function(&format!("stage {name}"), |b| {
            b.iter(|| recipe.normalize(&rows).unwrap())
        });
    }
}

fn search(criterion: &mut Criterion) {
    let translator =
        Translator::new(embeddings(ROWS, DIM), embeddings(ROWS, DIM), Metric::Cosine).unwrap();
    let queries: Vec<_> = (0..1000).collect();
    criterion.bench_function("search 1000 queries", |b| {
        b.iter(|| translator.nearest(&queries, 10, &Silent).unwrap())
    });
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10);
    targets = main_calls, formats, stages, search
}
criterion_main!(benches);
