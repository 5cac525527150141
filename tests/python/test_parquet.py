"""Parquet from three writers goes through `normalize`, and all three read the result."""

import datetime
import decimal
import subprocess

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROWS, DIM = 3000, 12
VECTORS = np.random.default_rng(0).normal(size=(ROWS, DIM)).astype(np.float32)
WRITERS = {
    "pyarrow": lambda table, path: pq.write_table(table, path, row_group_size=700),
    "polars": lambda table, path: pl.from_arrow(table).write_parquet(path, row_group_size=700),
    "duckdb": lambda table, path: duckdb.from_arrow(table).write_parquet(
        str(path), compression="gzip", row_group_size=2048
    ),
}
READERS = [
    pq.read_table,
    lambda path: pl.read_parquet(path).to_arrow(),
    lambda path: pa.table(duckdb.read_parquet(str(path))),
]


def documents(vectors):
    rows = range(ROWS)
    return pa.table(
        {
            "doc_id": pa.array([2**64 - 1 - row for row in rows], pa.uint64()),
            "text": [None if row % 7 == 0 else f"línea\n{row}" for row in rows],
            "embedding": vectors,
            "meta": [{"tags": ["a"] * (row % 3), "n": row} if row % 5 else None for row in rows],
            "kind": pa.array([f"k{row % 4}" for row in rows]).dictionary_encode(),
            "at": pa.array([datetime.datetime(2020, 1, 1)] * ROWS, pa.timestamp("us", "UTC")),
            "price": [decimal.Decimal(row) / 100 for row in rows],
        }
    )


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("element", [pa.float32(), pa.float64()])
def test_other_columns_are_unchanged(binary, tmp_path, writer, element):
    source, result = tmp_path / "in.parquet", tmp_path / "out.parquet"
    vectors = pa.FixedSizeListArray.from_arrays(pa.array(VECTORS.ravel(), element), DIM)
    WRITERS[writer](documents(vectors), source)
    subprocess.run([binary, "normalize", source, "-o", result, "-p", "SVD(k=5)+L"], check=True)

    expected = VECTORS @ np.linalg.svd(VECTORS, full_matrices=False)[2][:5].T
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    for read in READERS:
        before, after = read(source), read(result)
        assert after.column_names == before.column_names
        before, rest = before.drop_columns("embedding"), after.drop_columns("embedding")
        assert rest.schema.types == before.schema.types
        assert rest.to_pylist() == before.to_pylist()
        found = np.array(after["embedding"].to_pylist())
        np.testing.assert_allclose(found @ found[:9].T, expected @ expected[:9].T, atol=1e-4)


def test_repairing_drops_the_other_columns_of_a_damaged_row(binary, tmp_path):
    source, result = tmp_path / "in.parquet", tmp_path / "out.parquet"
    vectors = VECTORS.tolist()
    vectors[0], vectors[699], vectors[1500][3], vectors[2999] = None, [1.0], None, []
    table = documents(pa.array(vectors))
    WRITERS["pyarrow"](table, source)
    command = [binary, "convert", source, "-o", result]
    assert "no vector" in subprocess.run(command, capture_output=True, text=True).stderr
    subprocess.run([*command, "--repair"], check=True)
    kept = [row for row in range(ROWS) if row not in (0, 699, 1500, 2999)]
    assert pq.read_table(result).to_pylist() == table.take(kept).to_pylist()


@pytest.mark.parametrize("dtype", [np.float16, np.int8])
def test_small_elements_and_unsigned_labels(binary, tmp_path, dtype):
    values = (VECTORS * 20).astype(dtype)
    vectors = pa.FixedSizeListArray.from_arrays(pa.array(values.ravel()), DIM)
    pq.write_table(documents(vectors), tmp_path / "in.parquet")
    subprocess.run([binary, "convert", "in.parquet", "-o", "out.npy"], check=True, cwd=tmp_path)
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), values)
    assert (tmp_path / "out.npy.vocab").read_text().split()[0] == str(2**64 - 1)


def test_pandas_reads_back_a_frame_of_numbered_columns(specnorm):
    words = [f"w{row}" for row in range(ROWS)]
    pd.DataFrame(VECTORS, index=words).to_parquet("in.parquet")
    specnorm("convert", "in.parquet", "-o", "out.parquet")
    frame = pd.read_parquet("out.parquet")
    assert list(frame.index) == words
    np.testing.assert_array_equal(np.stack(frame["vector"]), VECTORS)


def test_vectors_in_strings_are_not_passed_over_for_another_number(binary, tmp_path):
    pq.write_table(pa.table({"emb": ["[0.5, 1]", "[2.5, 3]"], "n": [1, 2]}), tmp_path / "in.parquet")
    run = subprocess.run([binary, "stats", tmp_path / "in.parquet"], capture_output=True, text=True)
    assert run.returncode == 2 and "as strings" in run.stderr
