"""Normalizes a column of vectors in a Spark job, Parquet in and out.

    spark-submit examples/spark.py IN.parquet OUT.parquet [--column vector] [--sample-mb 128]

The driver fits a transform on a sample. Each task then pipes its rows through `specnorm apply`,
so the binary must be on the PATH of the driver and of every worker (`pip install` its wheel).
It needs Spark 4, for `DataFrame.toArrow`.
"""

import argparse
import io
import subprocess
import tempfile
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

FLOAT_BYTES = 4
# The sample passes through the driver's heap, 1 GB by default, in more than one copy.
SAMPLE_MB = 128


def specnorm(arguments: list[str], vectors: pa.ListArray) -> bytes:
    """Runs specnorm with the vectors as npy on its standard input."""
    if vectors.null_count or len(vectors.value_lengths().unique()) != 1:
        raise ValueError("every row needs a vector, and all must have one length")
    npy = io.BytesIO()
    np.save(npy, vectors.flatten().to_numpy().reshape(len(vectors), -1))
    command = ["specnorm", *arguments, "-", "-o", "-", "--quiet"]
    return subprocess.run(command, input=npy.getvalue(), stdout=subprocess.PIPE, check=True).stdout


def sample(table: DataFrame, column: str, megabytes: float) -> pa.ListArray:
    """Random vectors that take about so much memory, whatever their length."""
    vectors = table.select(table[column].cast("array<float>").alias(column)).dropna()
    first = vectors.first()
    if first is None or not first[0]:
        raise ValueError(f"the column {column} holds no vectors")
    fraction = megabytes * 1e6 / (table.count() * len(first[0]) * FLOAT_BYTES)
    return vectors.sample(fraction=min(1.0, fraction), seed=0).toArrow()[column].combine_chunks()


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
    parser.add_argument("--sample-mb", type=float, default=SAMPLE_MB, help="about how many MB to fit on")
    options = parser.parse_args()

    table = SparkSession.builder.appName("specnorm").getOrCreate().read.parquet(options.input)
    transform = specnorm(["fit"], sample(table, options.column, options.sample_mb))
    normalize(table, options.column, transform).write.parquet(options.output)


if __name__ == "__main__":
    main()
