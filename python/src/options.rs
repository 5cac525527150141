//! Keyword arguments, which have the names of the library's own fields.

use std::time::Duration;

use pyo3::{
    exceptions::{PyTypeError, PyValueError},
    prelude::*,
    types::PyDict,
};
use specnorm::{
    DEFAULT_SEED, Overrides, Pipeline, Recipe,
    align::Settings,
    format::{Format, ReadOptions, WriteOptions},
};

use crate::job::exception;

/// The keywords that have not been taken yet.
pub struct Options<'py>(pub Option<Bound<'py, PyDict>>);

impl<'py> Options<'py> {
    pub fn take<T: FromPyObjectOwned<'py>>(&self, name: &str) -> PyResult<Option<T>> {
        let Some(given) = &self.0 else { return Ok(None) };
        let value = given.call_method1("pop", (name, given.py().None()))?;
        let invalid = |error: T::Error| {
            PyValueError::new_err(format!("{name}: {}", error.into().value(given.py())))
        };
        value.extract::<Option<T>>().map_err(invalid)
    }

    /// The recipe, for a function that takes no other options.
    pub fn only_recipe(self, pipeline: &str) -> PyResult<Recipe> {
        let recipe = self.recipe(pipeline)?;
        self.finish().map(|()| recipe)
    }

    /// Refuses any keyword that is left.
    pub fn finish(self) -> PyResult<()> {
        match self.0.and_then(|given| given.keys().into_iter().next()) {
            Some(name) => {
                Err(PyTypeError::new_err(format!("unexpected keyword argument '{name}'")))
            }
            None => Ok(()),
        }
    }

    pub fn recipe(&self, pipeline: &str) -> PyResult<Recipe> {
        let overrides =
            Overrides { beta: self.take("beta")?, iterations: self.take("iterations")? };
        let recipe = Recipe {
            pipeline: Pipeline::parse_all(&[pipeline], overrides).map_err(exception)?.remove(0),
            keep_basis: self.take("keep_basis")?.unwrap_or(false),
            fit_rows: self.take("fit_rows")?,
            sample: self.take("sample")?,
            seed: self.take("seed")?.unwrap_or(DEFAULT_SEED),
            max_vocab: None,
        };
        Recipe::refuse_idle_options(std::slice::from_ref(&recipe)).map_err(exception)?;
        Ok(recipe)
    }

    pub fn settings(&self, seed: u64) -> PyResult<Settings> {
        let time_limit = self.take("time_limit")?.map(Duration::try_from_secs_f64).transpose();
        Ok(Settings {
            rate: self.take("rate")?,
            steps: self.take("steps")?,
            search_rows: self.take("search_rows")?,
            rounds: self.take("rounds")?,
            hidden: self.take("hidden")?,
            time_limit: time_limit
                .map_err(|error| PyValueError::new_err(format!("time_limit: {error}")))?,
            seed,
            ..Settings::default()
        })
    }

    pub fn reading(&self) -> PyResult<ReadOptions> {
        Ok(ReadOptions {
            format: self.format()?,
            max_vocab: self.take("max_vocab")?,
            repair: self.take("repair")?.unwrap_or(false),
            vocab: self.take("vocab")?,
            tensor: self.take("tensor")?,
            column: self.take("column")?,
            id: self.take("id")?,
            header: self.take("header")?,
            labels: self.take("labels")?,
            bits: self.take("bits")?,
            ..ReadOptions::default()
        })
    }

    pub fn writing(&self) -> PyResult<WriteOptions> {
        let dtype = self
            .take::<String>("dtype")?
            .map(|name| name.parse())
            .transpose()
            .map_err(exception)?;
        let precision = self.take::<u8>("precision")?.map(usize::from);
        Ok(WriteOptions { format: self.format()?, precision, dtype, ..WriteOptions::default() })
    }

    fn format(&self) -> PyResult<Option<Format>> {
        self.take::<String>("format")?.map(|name| name.parse()).transpose().map_err(exception)
    }
}
