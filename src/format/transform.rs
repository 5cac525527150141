//! Transform files: safetensors whose metadata lists the steps. `docs/transforms.md` has the layout.
//!
//! This is a stored format. Every later release must read each version, which
//! `tests/golden/` pins.

use std::{collections::BTreeMap, path::Path};

use ndarray::{Array, CowArray, Dimension, Ix0, IxDyn, arr0};
use safetensors::{Dtype, tensor::Metadata};
use twox_hash::XxHash3_64;

use super::{
    Format, detect,
    io::source::Source,
    matrix::write_values,
    safetensors::{TRANSFORM, header, read_header},
};
use crate::{
    Error, MAX_DIM, Remedy, Result, Transform, display::quote, linalg::rows::flat,
    space::transform::Step,
};

/// Version 2 added the steps below. A transform without them is still written as version 1.
const VERSIONS: [&str; 2] = ["1", "2"];
const NEWER_STEPS: [&str; 3] = ["cut", "int8", "bits"];

/// A transform file's bytes. `notes` say how it came about, and are kept in its metadata.
pub fn transform_bytes(transform: &Transform, mut notes: BTreeMap<String, String>) -> Vec<u8> {
    let (mut kinds, mut tensors, mut data) = (Vec::new(), Vec::new(), Vec::new());
    for (index, step) in transform.steps().iter().enumerate() {
        let (kind, parts): (_, Vec<(_, CowArray<f32, IxDyn>)>) = match step {
            Step::Unit => ("unit", vec![]),
            Step::Shift(offset) => ("shift", vec![("offset", offset.view().into_dyn().into())]),
            Step::Linear(matrix) => ("linear", vec![("matrix", matrix.view().into_dyn().into())]),
            Step::LowRank { down, up } => (
                "low_rank",
                vec![("down", down.view().into_dyn().into()), ("up", up.view().into_dyn().into())],
            ),
            Step::Cut(width) => ("cut", vec![("width", arr0(*width as f32).into_dyn().into())]),
            Step::Round { scale } => ("int8", vec![("scale", arr0(*scale).into_dyn().into())]),
            Step::Sign => ("bits", vec![]),
        };
        kinds.push(kind);
        for (part, values) in parts {
            tensors.push((format!("{index}.{part}"), values.shape().to_vec()));
            write_values(flat(&values), &mut data);
        }
    }
    let version = VERSIONS[usize::from(kinds.iter().any(|kind| NEWER_STEPS.contains(kind)))];
    let (steps, dim) = (kinds.join(","), transform.input_dim().to_string());
    notes.insert("checksum".into(), checksum(&steps, &dim, &data));
    let own =
        [("format", TRANSFORM.into()), ("version", version.into()), ("dim", dim), ("steps", steps)];
    notes.extend(own.map(|(key, value)| (key.to_owned(), value)));
    [header(tensors, safetensors::Dtype::F32, notes), data].concat()
}

/// Reads a transform file, and returns the transform with the file's metadata.
pub fn read_transform(path: impl AsRef<Path>) -> Result<(Transform, BTreeMap<String, String>)> {
    read(Source::open(path.as_ref())?)
}

/// The same, from a file's bytes.
pub fn transform_from_bytes(bytes: Vec<u8>) -> Result<(Transform, BTreeMap<String, String>)> {
    read(Source::new("the bytes".into(), std::io::Cursor::new(bytes)))
}

fn read(mut source: Source) -> Result<(Transform, BTreeMap<String, String>)> {
    let not_a_transform =
        Error::content(&source.name, "this is not a transform").with(Remedy::MakeTransform);
    if detect::binary_format(source.peek(detect::HEAD)?) != Some(Format::Safetensors) {
        return Err(not_a_transform);
    }
    let (metadata, _) = read_header(&mut source)?;
    let notes: BTreeMap<_, _> =
        metadata.metadata().clone().unwrap_or_default().into_iter().collect();
    let note = |key: &str| notes.get(key).map_or("", String::as_str);
    if note("format") != TRANSFORM {
        return Err(not_a_transform);
    }
    if !VERSIONS.contains(&note("version")) {
        let found = quote(note("version").as_bytes());
        return Err(source.error(format!(
            "the transform has version {found}, and this specnorm reads versions 1 and 2\n  upgrade specnorm"
        )));
    }
    let mut data = Vec::new();
    source.append_to(&mut data, metadata.data_len().saturating_add(1))?;
    if note("checksum") != checksum(note("steps"), note("dim"), &data) {
        return Err(
            source.error("the transform is damaged or cut short: its checksum does not match")
        );
    }
    let transform = assemble(note("steps"), note("dim"), &Tensors { metadata, data });
    let transform = transform.ok_or_else(|| {
        source.error("the transform is damaged: its steps and tensors do not fit")
    })?;
    Ok((transform, notes))
}

fn checksum(steps: &str, dim: &str, data: &[u8]) -> String {
    format!(
        "{:016x}",
        XxHash3_64::oneshot(&[format!("{steps}\n{dim}\n").as_bytes(), data].concat())
    )
}

fn assemble(steps: &str, dim: &str, tensors: &Tensors) -> Option<Transform> {
    let is_allowed = |dim: &usize| (1..=MAX_DIM).contains(dim);
    let mut transform = Transform::identity(dim.parse().ok().filter(is_allowed)?);
    for (index, kind) in steps.split_terminator(',').enumerate() {
        let step = match kind {
            "unit" => Step::Unit,
            "shift" => Step::Shift(tensors.get(index, "offset")?),
            "linear" => Step::Linear(tensors.get(index, "matrix")?),
            "low_rank" => {
                Step::LowRank { down: tensors.get(index, "down")?, up: tensors.get(index, "up")? }
            }
            "cut" => Step::Cut(tensors.get::<Ix0>(index, "width")?.into_scalar() as usize),
            "int8" => Step::Round { scale: tensors.get::<Ix0>(index, "scale")?.into_scalar() },
            "bits" => Step::Sign,
            _ => return None,
        };
        step.output_dim(transform.output_dim()).filter(is_allowed)?;
        transform.extend([step]);
    }
    Some(transform)
}

struct Tensors {
    metadata: Metadata,
    data: Vec<u8>,
}

impl Tensors {
    fn get<D: Dimension>(&self, index: usize, part: &str) -> Option<Array<f32, D>> {
        let info = self
            .metadata
            .info(&format!("{index}.{part}"))
            .filter(|info| info.dtype == Dtype::F32)?;
        let bytes = self.data.get(info.data_offsets.0..info.data_offsets.1)?;
        let values = bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect();
        Array::from_shape_vec(IxDyn(&info.shape), values).ok()?.into_dimensionality().ok()
    }
}
