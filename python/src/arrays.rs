//! NumPy arrays in and out.

use half::f16;
use numpy::{
    IntoPyArray, PyArrayDescrMethods, PyReadonlyArray2, PyUntypedArray, PyUntypedArrayMethods,
};
use pyo3::{exceptions::PyValueError, prelude::*};
use specnorm::{Batches, Dtype, Embeddings};

use crate::job::exception;

#[derive(FromPyObject)]
enum Borrowed<'py> {
    F32(PyReadonlyArray2<'py, f32>),
    F64(PyReadonlyArray2<'py, f64>),
    F16(PyReadonlyArray2<'py, f16>),
    I8(PyReadonlyArray2<'py, i8>),
    U8(PyReadonlyArray2<'py, u8>),
}

/// A matrix or one vector, borrowed where its type allows, and else converted once.
pub struct Rows<'py> {
    array: Borrowed<'py>,
    pub is_one_vector: bool,
}

impl<'py> Rows<'py> {
    pub fn new(given: &Bound<'py, PyAny>) -> PyResult<Self> {
        let as_array = |value: &Bound<'py, PyAny>| -> PyResult<Bound<'py, PyUntypedArray>> {
            match value.cast::<PyUntypedArray>() {
                Ok(array) => Ok(array.clone()),
                Err(_) => Ok(value
                    .py()
                    .import("numpy")?
                    .call_method1("asarray", (value,))?
                    .cast_into()?),
            }
        };
        let mut array = as_array(given)?;
        if array.dtype().kind() == b'O' {
            // A data frame's column of vectors.
            array = as_array(&array.call_method0("tolist")?)?;
        } else if array.hasattr("mask")?
            && array.getattr("mask")?.call_method0("any")?.is_truthy()?
        {
            return Err(PyValueError::new_err("the array has masked values"));
        }
        if !b"fiub".contains(&array.dtype().kind()) || !(1..=2).contains(&array.ndim()) {
            let (dtype, shape) = (array.dtype(), array.shape());
            return Err(PyValueError::new_err(format!(
                "expected a dense matrix of real numbers, or one vector, but found {dtype} of shape {shape:?}"
            )));
        }
        let is_one_vector = array.ndim() == 1;
        if is_one_vector {
            array = array.call_method1("reshape", (1, array.len()))?.cast_into()?;
        }
        let array = match array.is_aligned().then(|| array.extract()) {
            Some(Ok(borrowed)) => borrowed,
            _ => array.call_method1("astype", ("float32",))?.extract()?,
        };
        Ok(Self { array, is_one_vector })
    }

    pub fn batches(&self) -> PyResult<Batches<'_>> {
        let batches = match &self.array {
            Borrowed::F32(array) => Batches::of_view(array.as_array()),
            Borrowed::F64(array) => Batches::of_view(array.as_array()),
            Borrowed::F16(array) => Batches::of_view(array.as_array()),
            Borrowed::I8(array) => Batches::of_view(array.as_array()),
            Borrowed::U8(array) => Batches::of_view(array.as_array()),
        };
        batches.map_err(exception)
    }

    /// The rows for a file, in which the results of `Q8` and `BITS` keep their types.
    pub fn stored(&self, is_packed: Option<bool>) -> PyResult<Batches<'_>> {
        let batches = self.batches()?;
        match (&self.array, is_packed) {
            (Borrowed::I8(_), _) => Ok(batches.with_dtype(Dtype::I8)),
            (Borrowed::U8(_), Some(true)) => {
                Ok(batches.unpack_bits().map_err(exception)?.with_dtype(Dtype::Bits))
            }
            (Borrowed::U8(_), None) => Err(PyValueError::new_err(
                "uint8 values may be packed bits or numbers; say which with bits=True or False",
            )),
            _ => Ok(batches),
        }
    }

    /// A result for these rows, in the type that a file would hold, and with their number of axes.
    pub fn answer(
        &self,
        py: Python<'py>,
        rows: Embeddings,
        dtype: Dtype,
    ) -> PyResult<Bound<'py, PyAny>> {
        let shape = (rows.rows(), dtype.elements(rows.dim()));
        let matrix = match dtype {
            Dtype::I8 => dtype
                .encode(&rows)
                .into_pyarray(py)
                .call_method1("view", ("int8",))?
                .call_method1("reshape", shape)?,
            Dtype::Bits => dtype.encode(&rows).into_pyarray(py).call_method1("reshape", shape)?,
            _ => rows.into_parts().1.into_pyarray(py).into_any(),
        };
        if self.is_one_vector { matrix.get_item(0) } else { Ok(matrix) }
    }
}
