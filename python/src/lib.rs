//! The Python module. It converts arguments and results, and computes nothing itself.

mod arrays;
mod job;
mod options;
mod transform;

#[pyo3::pymodule]
mod _native {
    use std::{ffi::OsString, io::Write, path::PathBuf};

    use numpy::{IntoPyArray, PyArray2};
    use pyo3::{
        exceptions::PyValueError,
        prelude::*,
        types::{PyBytes, PyDict, PyString},
    };
    use specnorm::{
        Batches, Lexicon, Progress, Recipe, Resources, Vocab,
        align::Method,
        display,
        format::{self, Format, Output},
        study::{AlignJob, Mapping, Pairs},
    };

    #[pymodule_export]
    use crate::transform::Transform;
    use crate::{
        arrays::Rows,
        job::{self, exception},
        options::Options,
    };

    /// Words are any bytes. Those that are not UTF-8 survive as lone surrogates.
    const UNDECODABLE: &std::ffi::CStr = c"surrogateescape";

    type Keywords<'py> = Bound<'py, PyDict>;
    type Loaded<'py> = (Option<Vec<Bound<'py, PyString>>>, Bound<'py, PyArray2<f32>>);

    fn resources(progress: &dyn Progress) -> Resources<'_> {
        Resources { progress, ..Resources::default() }
    }

    /// Runs `work` on the rows, with a note if the recipe has moved any that were zero.
    fn noting_zero_rows<'a, T>(
        name: &str,
        rows: Batches<'a>,
        recipe: &Recipe,
        progress: &dyn Progress,
        work: impl FnOnce(Batches<'a>) -> specnorm::Result<T>,
    ) -> specnorm::Result<T> {
        let (rows, zero_rows) = rows.count_zero_rows(name);
        let result = work(rows)?;
        if recipe.pipeline.moves_origin() {
            zero_rows.note_moved(progress);
        }
        Ok(result)
    }

    /// Reads a file of any format, and returns its words and its float32 matrix.
    ///
    /// The words are None for a bare matrix. The options are those of the command line: format,
    /// max_vocab, repair, vocab, tensor, column, id, header, labels and bits.
    #[pyfunction]
    #[pyo3(signature = (path, **options))]
    fn load<'py>(
        py: Python<'py>,
        path: PathBuf,
        options: Option<Keywords<'py>>,
    ) -> PyResult<Loaded<'py>> {
        let options = Options(options);
        let reading = options.reading()?;
        options.finish()?;
        let loaded = job::run(py, |progress| {
            let input = format::open(&path, &reading, progress)?;
            if let Some((used, others)) = input.columns_used().zip(input.other_columns()) {
                progress.note(&format!("{}: {used}; not loaded: {others}", display::path(&path)));
            }
            let rows = input.without_columns().batches;
            Resources::require_memory([rows.shape()], 1.0)?;
            rows.tracked("reading", progress).collect()
        })?;
        let (words, vectors) = loaded.into_parts();
        let decode = |word| {
            PyString::from_encoded_object(
                &PyBytes::new(py, word),
                Some(c"utf-8"),
                Some(UNDECODABLE),
            )
        };
        let words = words.as_ref().map(|words| words.iter().map(decode).collect()).transpose()?;
        Ok((words, vectors.into_pyarray(py)))
    }

    /// Writes a matrix and any words atomically, in the format of the extension or else as .vec.
    ///
    /// An int8 matrix stays int8, and uint8 stays uint8 where the format has that type; elsewhere
    /// `bits` must say whether it holds packed bits. The other options are format, precision and dtype.
    #[pyfunction]
    #[pyo3(signature = (path, x, words=None, **options))]
    fn save<'py>(
        py: Python<'py>,
        path: PathBuf,
        x: &Bound<'py, PyAny>,
        words: Option<Bound<'py, PyAny>>,
        options: Option<Keywords<'py>>,
    ) -> PyResult<()> {
        let options = Options(options);
        let writing = options.writing()?;
        let bits = options.take("bits")?;
        options.finish()?;
        let rows = Rows::new(x)?;
        let output =
            py.detach(|| Output::create(&path, &writing, Format::Vec)).map_err(exception)?;
        // Where bytes are stored as they are, it does not matter what they stand for.
        let keeps_bytes = output.format().has_dtypes() && writing.dtype.is_none();
        let mut batches = rows.stored(bits.or(keeps_bytes.then_some(true)))?;
        if let Some(words) = words {
            batches = batches.with_words(encode(&words)?).map_err(exception)?;
        }
        job::run(py, |progress| output.write(batches, progress)?.commit())
    }

    fn encode(words: &Bound<PyAny>) -> PyResult<Vocab> {
        if words.is_instance_of::<PyString>() || words.is_instance_of::<PyBytes>() {
            return Err(PyValueError::new_err("words must be a list, and not one string"));
        }
        let mut vocab = Vocab::default();
        for word in words.try_iter()? {
            let mut word = word?;
            if !word.is_instance_of::<PyBytes>() {
                if !word.is_instance_of::<PyString>() && word.extract::<i128>().is_err() {
                    return Err(PyValueError::new_err(format!(
                        "a word must be a string or an integer, not {}",
                        word.repr()?
                    )));
                }
                word = word.str()?.call_method1("encode", ("utf-8", UNDECODABLE))?;
            }
            vocab.push(word.extract()?);
        }
        Ok(vocab)
    }

    /// Fits a pipeline to the rows of x, and returns them transformed. x does not change.
    ///
    /// The result is float32; after Q8 it is int8, and after BITS packed uint8. The options are
    /// beta, iterations, keep_basis, fit_rows, sample and seed.
    #[pyfunction]
    #[pyo3(signature = (x, pipeline="I-C+SN+L", **options))]
    fn normalize<'py>(
        py: Python<'py>,
        x: &Bound<'py, PyAny>,
        pipeline: &str,
        options: Option<Keywords<'py>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let recipe = Options(options).only_recipe(pipeline)?;
        let rows = Rows::new(x)?;
        let input = rows.batches()?;
        let (fitted, result) = job::run(py, |progress| {
            noting_zero_rows("x", input, &recipe, progress, |rows| {
                recipe.run_in_memory(rows, progress)
            })
        })?;
        rows.answer(py, result, fitted.transform.dtype())
    }

    /// Fits a pipeline to the rows of x, and returns the Transform. The options are those of normalize.
    #[pyfunction]
    #[pyo3(signature = (x, pipeline="I-C+SN+L", **options))]
    fn fit<'py>(
        py: Python<'py>,
        x: &Bound<'py, PyAny>,
        pipeline: &str,
        options: Option<Keywords<'py>>,
    ) -> PyResult<Transform> {
        let recipe = Options(options).only_recipe(pipeline)?;
        let rows = Rows::new(x)?;
        let input = rows.batches()?;
        let fitted = job::run(py, |progress| {
            noting_zero_rows("x", input, &recipe, progress, |rows| {
                recipe.fit(rows, &resources(progress))
            })
        })?;
        let notes = fitted.provenance(&recipe);
        Ok((fitted.transform, notes).into())
    }

    /// Measures x after a pipeline. The dict has the keys of a space in `specnorm stats --json`.
    #[pyfunction]
    #[pyo3(signature = (x, pipeline="None", **options))]
    fn stats<'py>(
        py: Python<'py>,
        x: &Bound<'py, PyAny>,
        pipeline: &str,
        options: Option<Keywords<'py>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let recipes = [Options(options).only_recipe(pipeline)?];
        let rows = Rows::new(x)?;
        let input = rows.batches()?;
        let spaces = job::run(py, |progress| {
            specnorm::stats::measure("x", input, &recipes, false, &resources(progress))
        })?;
        py.import("json")?.call_method1("loads", (serde_json::json!(spaces[0]).to_string(),))
    }

    /// Aligns the space x with the space z, and returns a Transform for each.
    ///
    /// pairs lists (row of x, row of z). Each Transform includes the pipeline, by default that of
    /// the command.
    /// A failed verdict gives a warning. The options are those of normalize, and keep_target, rate,
    /// steps, search_rows, rounds, hidden and time_limit.
    #[pyfunction]
    #[pyo3(signature = (x, z, pairs=None, method="proc", pipeline=None, **options))]
    fn align<'py>(
        x: &Bound<'py, PyAny>,
        z: &Bound<'py, PyAny>,
        pairs: Option<Bound<'py, PyAny>>,
        method: &str,
        pipeline: Option<&str>,
        options: Option<Keywords<'py>>,
    ) -> PyResult<(Transform, Transform)> {
        let options = Options(options);
        let method: Method = method.parse().map_err(exception)?;
        let keep_target = options.take("keep_target")?.unwrap_or(false);
        let recipe =
            options.recipe(pipeline.unwrap_or(AlignJob::default_pipeline(method, keep_target)))?;
        let settings = options.settings(recipe.seed)?;
        options.finish()?;
        settings.refuse_idle_options(&[method]).map_err(exception)?;
        if (pairs.is_some() && !method.takes_dictionary())
            || (pairs.is_none() && method.needs_dictionary())
        {
            let need = if pairs.is_some() { "takes no" } else { "needs" };
            return Err(PyValueError::new_err(format!("{method} {need} pairs")));
        }
        if method == Method::Scot {
            return Err(PyValueError::new_err(
                "scot has no transforms; run it with the command `specnorm align`",
            ));
        }
        let job = AlignJob {
            method,
            recipe,
            keep_target,
            settings,
            metric: specnorm::eval::Metric::Cosine,
        };
        let pairs = pairs.as_ref().map(row_numbers).transpose()?;
        let (source, target) = (Rows::new(x)?, Rows::new(z)?);
        let (source, target) = (source.batches()?, target.batches()?);
        job::run(x.py(), |progress| {
            let side = |name, rows, job: &AlignJob| {
                noting_zero_rows(name, rows, &job.recipe, progress, |rows| {
                    job.side(name, rows, progress)
                })
            };
            let (source, target) =
                (side("x", source, &job)?, side("z", target, &job.for_target())?);
            let train = pairs
                .map(|pairs| Lexicon::of_rows(pairs, &source.rows, &target.rows))
                .transpose()?;
            let aligned = job.run(&source, &target, &Pairs { train, test: None }, progress)?;
            if !aligned.diagnosis.worked() {
                progress
                    .note(&format!("the alignment failed: {}", aligned.diagnosis.verdict.reason));
            }
            let [Mapping::Transform(from), Mapping::Transform(to)] = &aligned.mappings else {
                unreachable!("only scot moves rows")
            };
            Ok((
                source.followed_by(from, &job)?.into(),
                target.followed_by(to, &job.for_target())?.into(),
            ))
        })
    }

    fn row_numbers(pairs: &Bound<PyAny>) -> PyResult<Vec<(usize, usize)>> {
        let pair = |pair: PyResult<Bound<PyAny>>| {
            let rows = pair?.extract::<[usize; 2]>();
            rows.map(Into::into)
                .map_err(|_| PyValueError::new_err("each pair must be two row numbers, from 0"))
        };
        pairs.try_iter()?.map(pair).collect()
    }

    /// Runs the command line, and returns its exit status.
    #[pyfunction]
    fn main(py: Python, arguments: Vec<OsString>) -> u8 {
        let status = py.detach(|| specnorm::cli::run(arguments));
        let _ = std::io::stdout().flush();
        status
    }

    #[pymodule_init]
    fn init(module: &Bound<PyModule>) -> PyResult<()> {
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }
}
