"""Normalizes a column of vectors in a Spark job, Parquet in and out.

    spark-submit examples/spark.py IN.parquet OUT.parquet [--column vector] [--sample-mb 128]

The driver fits a transform on a sample, and each task applies it. The wheel must be installed on
the driver and on every worker. It needs Spark 4, for `DataFrame.toArrow`.
"""

import argparse
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import specnorm
from pyspark.sql import DataFrame, SparkSession

FLOAT_BYTES = 4
# The sample passes through the driver's heap, 1 GB by default, in more than one copy.
SAMPLE_MB = 128


def as_matrix(vectors: pa.ListArray) -> np.ndarray:
    if vectors.null_count or len(vectors.value_lengths().unique()) != 1:
        raise ValueError("every row needs a vector, and all must have one length")
    return vectors.flatten().to_numpy().reshape(len(vectors), -1)


def sample(table: DataFrame, column: str, megabytes: float) -> pa.ListArray:
    """Random vectors that take about so much memory, whatever their length."""
    vectors = table.select(table[column].cast("array<float>").alias(column)).dropna()
    first = vectors.first()
    if first is None or not first[0]:
        raise ValueError(f"the column {column} holds no vectors")
    fraction = megabytes * 1e6 / (table.count() * len(first[0]) * FLOAT_BYTES)
    return vectors.sample(fraction=min(1.0, fraction), seed=0).toArrow()[column].combine_chunks()


def normalize(table: DataFrame, column: str, transform: specnorm.Transform) -> DataFrame:
    shipped = table.sparkSession.sparkContext.broadcast(transform)

    def apply(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in filter(len, batches):
            matrix = shipped.value.apply(as_matrix(batch[column]))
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
    transform = specnorm.fit(as_matrix(sample(table, options.column, options.sample_mb)))
    normalize(table, options.column, transform).write.parquet(options.output)


if __name__ == "__main__":
    main()
