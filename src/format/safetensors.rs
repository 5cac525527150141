//! safetensors: a 64-bit length, a JSON header that locates each tensor, then their values.

use std::collections::BTreeMap;

use safetensors::{
    Dtype,
    tensor::{Metadata, TensorInfo},
};

use super::{
    Format,
    chunk::Opened,
    io::source::Source,
    matrix,
    matrix::{Element, Matrix},
    sink::Sink,
};
use crate::{
    Batches, Remedy, Result,
    display::{counted, escape, quote},
};

/// The format's own limit.
const MAX_HEADER: u64 = 100_000_000;
/// The name of the tensor that is written.
const TENSOR: &str = "embeddings";
const NAMES_SHOWN: usize = 12;
/// The `format` in a transform file's metadata.
pub(super) const TRANSFORM: &str = "specnorm-transform";

/// Opens the tensor `wanted`, or the file's only matrix.
pub(super) fn open(mut source: Source, wanted: Option<&str>) -> Result<Opened> {
    let (metadata, data_start) = read_header(&mut source)?;
    if wanted.is_none()
        && metadata
            .metadata()
            .iter()
            .any(|notes| notes.get("format").is_some_and(|kind| kind == TRANSFORM))
    {
        return Err(source.error("this is a transform, not embeddings"));
    }
    let info = choose(&metadata, wanted, &source)?;
    let element = match info.dtype {
        Dtype::U8 => Element::U8,
        Dtype::I8 => Element::I8,
        Dtype::F16 => Element::F16,
        Dtype::BF16 => Element::Bf16,
        Dtype::F32 => Element::F32,
        Dtype::F64 => Element::F64,
        other => {
            return Err(source.error(format!(
                "the tensor's type is {other}, not U8, I8, F16, BF16, F32 or F64"
            )));
        }
    };
    let start = data_start + source.skip(info.data_offsets.0 as u64)?;
    let (rows, dim) = (info.shape[0], info.shape[1]);
    let matrix =
        Matrix { format: Format::Safetensors, rows, dim, element, big_endian: false, start };
    let others = metadata.tensors().len() - 1;
    let is_ours = metadata.info(TENSOR).is_some() && metadata.metadata().is_none();
    let unread = match others {
        0 => (!is_ours).then(|| "its tensor's name or its metadata".into()),
        _ => Some(counted(others, "other tensor")),
    };
    Ok(Opened { unread, ..matrix.open_row_major(source, true) })
}

/// The header, and where the values start.
pub(super) fn read_header(source: &mut Source) -> Result<(Metadata, u64)> {
    let (mut length, mut json) = ([0; 8], Vec::new());
    source.fill(&mut length)?;
    let length = u64::from_le_bytes(length);
    if length > MAX_HEADER {
        return Err(source.error("the safetensors header is over the limit of 100 MB"));
    }
    if source.append_to(&mut json, length as usize)? < length as usize {
        return Err(
            source.error("the safetensors header is cut short\n  the download may be incomplete")
        );
    }
    let metadata = serde_json::from_slice(&json).map_err(|error| {
        source.error(format!(
            "the safetensors header is damaged: {}",
            escape(error.to_string().as_bytes())
        ))
    })?;
    Ok((metadata, 8 + length))
}

fn choose<'a>(
    metadata: &'a Metadata,
    wanted: Option<&str>,
    source: &Source,
) -> Result<&'a TensorInfo> {
    let mut matrices: Vec<_> =
        metadata.tensors().into_iter().filter(|(_, info)| info.shape.len() == 2).collect();
    // The tallest first: in a model, that is the word embeddings.
    matrices.sort_by(|(a_name, a), (b_name, b)| (b.shape[0], a_name).cmp(&(a.shape[0], b_name)));
    let problem = match (wanted, &matrices[..]) {
        (_, []) => return Err(source.error("the file holds no tensor with two dimensions")),
        (None, [(_, only)]) => return Ok(only),
        (None, _) => format!("the file holds {} matrices", matrices.len()),
        (Some(wanted), _) => match matrices.iter().find(|(name, _)| name == wanted) {
            Some((_, info)) => return Ok(info),
            None => format!("there is no matrix named {}", quote(wanted.as_bytes())),
        },
    };
    let listed = matrices.iter().take(NAMES_SHOWN).map(|(name, info)| {
        format!("\n    {} ({} × {})", escape(name.as_bytes()), info.shape[0], info.shape[1])
    });
    let more = if matrices.len() > NAMES_SHOWN { "\n    …" } else { "" };
    Err(source
        .error(format!("{problem}:{}{more}", listed.collect::<String>()))
        .with(Remedy::Tensor))
}

pub(super) fn write(rows: Batches, sink: &mut Sink) -> Result<usize> {
    let of_matrix = |rows, dim, dtype| {
        let dtype = match dtype {
            crate::Dtype::F32 => Dtype::F32,
            crate::Dtype::F16 => Dtype::F16,
            crate::Dtype::I8 => Dtype::I8,
            crate::Dtype::Bits => Dtype::U8,
        };
        header(vec![(TENSOR.into(), vec![rows, dim])], dtype, BTreeMap::new())
    };
    matrix::write(rows, of_matrix, sink)
}

/// The length and header for tensors that will follow in this order.
pub(super) fn header(
    tensors: Vec<(String, Vec<usize>)>,
    dtype: Dtype,
    notes: BTreeMap<String, String>,
) -> Vec<u8> {
    let mut end = 0;
    let infos = tensors.into_iter().map(|(name, shape)| {
        let start = end;
        end += shape.iter().product::<usize>() * dtype.bitsize() / 8;
        (name, TensorInfo { dtype, shape, data_offsets: (start, end) })
    });
    let notes = (!notes.is_empty()).then(|| notes.into_iter().collect());
    let mut json = serde_json::json!(
        Metadata::new(notes, infos.collect()).expect("offsets follow the shapes")
    );
    // The library keeps notes in a hash map, whose order changes from run to run.
    json.sort_all_objects();
    let mut json = json.to_string().into_bytes();
    json.resize(json.len().next_multiple_of(8), b' ');
    [&(json.len() as u64).to_le_bytes(), &json[..]].concat()
}
