"""examples/spark.py, in local mode, gives the single-machine result."""

import os
import runpy
import subprocess
import sys

import numpy as np
import pytest
import reference

pytest.importorskip("pyspark", reason="PySpark is not installed; `make spark` installs it")
pa = pytest.importorskip("pyarrow")
parquet = pytest.importorskip("pyarrow.parquet")


def test_spark_matches_one_machine(specnorm, project):
    source = project / "data/en.vec"
    matrix = reference.read_vec(source)[1].astype(np.float32)
    table = pa.table({"row": range(len(matrix)), "vector": list(matrix), "part": np.arange(len(matrix)) % 4})
    parquet.write_to_dataset(table, "in.parquet", partition_cols=["part"])
    local = {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    job = [sys.executable, project / "examples/spark.py", "in.parquet", "out.parquet"]
    subprocess.run(job, env=os.environ | local, check=True)

    found = np.stack(parquet.read_table("out.parquet").sort_by("row")["vector"].to_numpy())
    specnorm("normalize", source, "-o", "expected.npy")
    expected = np.load("expected.npy")
    assert np.abs(found @ found.T - expected @ expected.T).max() < 1e-5


@pytest.mark.parametrize("dim", [50, 1000])
def test_the_sample_is_sized_in_bytes(project, tmp_path, monkeypatch, dim):
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    example = runpy.run_path(str(project / "examples/spark.py"))
    parquet.write_table(pa.table({"vector": list(np.ones((2_000_000 // dim, dim)))}), tmp_path / "in.parquet")
    table = example["SparkSession"].builder.getOrCreate().read.parquet(str(tmp_path / "in.parquet"))
    assert example["sample"](table, "vector", megabytes=2).flatten().nbytes == pytest.approx(2e6, rel=0.2)
