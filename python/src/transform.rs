//! The class `Transform`.

use std::{collections::BTreeMap, path::PathBuf};

use pyo3::{prelude::*, types::PyBytes};
use specnorm::format::{self, AtomicFile};

use crate::{
    arrays::Rows,
    job::{self, exception},
};

/// A fitted normalization or alignment. It brings new rows into the same space, and pickles.
#[pyclass(frozen, eq, module = "specnorm")]
pub struct Transform {
    steps: specnorm::Transform,
    notes: BTreeMap<String, String>,
}

impl From<(specnorm::Transform, BTreeMap<String, String>)> for Transform {
    fn from((steps, notes): (specnorm::Transform, BTreeMap<String, String>)) -> Self {
        Self { steps, notes }
    }
}

impl Transform {
    fn bytes(&self) -> Vec<u8> {
        format::transform_bytes(&self.steps, self.notes.clone())
    }
}

impl PartialEq for Transform {
    fn eq(&self, other: &Self) -> bool {
        self.steps == other.steps
    }
}

#[pymethods]
impl Transform {
    /// Reads the bytes of a transform file.
    #[new]
    fn new(data: &[u8]) -> PyResult<Self> {
        format::transform_from_bytes(data.to_vec()).map(Self::from).map_err(exception)
    }

    /// Transforms a matrix, or one vector.
    ///
    /// The result is float32; after Q8 it is int8, and after BITS packed uint8.
    fn apply<'py>(&self, py: Python<'py>, x: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let rows = Rows::new(x)?;
        let input = rows.batches()?;
        let result = if input.is_one_batch() {
            // Starting threads would take longer than a few rows do.
            py.detach(|| self.steps.apply_to_few(input)).map_err(exception)?
        } else {
            job::run(py, |progress| {
                self.steps.stream(input.reborrow())?.tracked("applying", progress).collect()
            })?
        };
        rows.answer(py, result, self.steps.dtype())
    }

    /// Writes a file that `specnorm apply` and `Transform.load` read.
    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        job::run(py, |_| AtomicFile::create(&path)?.with(&self.bytes())?.commit())
    }

    /// Reads a transform file of this or any earlier release.
    #[staticmethod]
    fn load(py: Python, path: PathBuf) -> PyResult<Self> {
        job::run(py, |_| format::read_transform(path).map(Self::from))
    }

    /// The length of the vectors that it takes.
    #[getter]
    fn input_dim(&self) -> usize {
        self.steps.input_dim()
    }

    /// The length of the vectors that it gives, before any bits are packed.
    #[getter]
    fn output_dim(&self) -> usize {
        self.steps.output_dim()
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyBytes>,) {
        (PyBytes::new(py, &self.bytes()),)
    }

    fn __repr__(&self) -> String {
        let pipeline = self.notes.get("pipeline").map_or("", String::as_str);
        format!(
            "<Transform {pipeline:?}, {} to {} dimensions>",
            self.input_dim(),
            self.output_dim()
        )
    }
}
