"""Normalizes a column of vectors in a Spark job, Parquet in and out.

    spark-submit examples/spark.py IN.parquet OUT.parquet [--column vector] [--sample 200000]

The driver fits a transform on a sample. Each task then pipes its rows through `specnorm apply`,
so the binary must be on the PATH of the driver and of every worker (`pip install` its wheel).
"""

import argparse
import io
import subprocess
import tempfile
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession


def specnorm(arguments: list[str], vectors: pa.ListArray) -> bytes:
    """Runs specnorm with the vectors as npy on its standard input."""
    if vectors.null_count or len(vectors.value_lengths().unique()) != 1:
        raise ValueError("every row needs a vector, and all must have one length")
    npy = io.BytesIO()
    np.save(npy, vectors.flatten().to_numpy().reshape(len(vectors), -1))
    command = ["specnorm", *arguments, "-", "-o", "-", "--quiet"]
    return subprocess.run(command, input=npy.getvalue(), stdout=subprocess.PIPE, check=True).stdout


def fit(table: DataFrame, column: str, rows: int) -> bytes:
    sample = table.select(column).sample(fraction=min(1.0, rows / table.count()), seed=0)
    return specnorm(["fit"], sample.toArrow()[column].combine_chunks())


def normalize(table: DataFrame, column: str, transform: bytes) -> DataFrame:
    shipped = table.sparkSession.sparkContext.broadcast(transform)

    def apply(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        with tempfile.NamedTemporaryFile() as file:
            file.write(shipped.value)
            file.flush()
            for batch in filter(len, batches):
                matrix = np.load(io.BytesIO(specnorm(["apply", file.name], batch[column])))
                vectors = pa.FixedSizeListArray.from_arrays(matrix.ravel(), matrix.shape[1])
                index = batch.schema.get_field_index(column)
                yield batch.set_column(index, batch.field(index), vectors.cast(batch[column].type))

    return table.mapInArrow(apply, table.schema)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("input")
    parser.add_argument("output")
    parser.add_argument("--column", default="vector", help="an array of floats in each row")
    parser.add_argument("--sample", type=int, default=200_000, help="about how many rows to fit on")
    options = parser.parse_args()

    table = SparkSession.builder.appName("specnorm").getOrCreate().read.parquet(options.input)
    transform = fit(table, options.column, options.sample)
    normalize(table, options.column, transform).write.parquet(options.output)


if __name__ == "__main__":
    main()
