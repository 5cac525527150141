"""The Python side of each benchmark other than the main job, written for speed.

    baselines.py JOB ARGUMENT...

Prints the seconds that the job took, without Python's start-up and imports.
"""

import sys
import time
import timeit
from collections.abc import Callable
from typing import Literal

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from tuned_numpy import normalize, unit

Matrix = np.ndarray


def read_polars(path: str) -> Matrix:
    """Reads .vec, GloVe, CSV or TSV into a row-major matrix."""
    separator = {"csv": ",", "tsv": "\t"}.get(path[-3:], " ")
    with open(path, "rb") as lines:
        row = lines.readlines(1 << 20)[1]
    dim = row.rstrip().count(separator.encode())
    trailing = {"end": pl.String} if row.endswith(b" \n") else {}
    schema = {"word": pl.String} | {str(column): pl.Float32 for column in range(dim)} | trailing
    table = pl.read_csv(
        path,
        separator=separator,
        has_header=False,
        skip_rows=0 if path.endswith(".glove") else 1,
        quote_char=None if separator == " " else '"',
        schema=schema,
    )
    return table.drop("word", *trailing).to_numpy(order="c")


def write_polars(source: str, target: str, decimals: str | None = None) -> None:
    """Writes a matrix and its words as text."""
    with open(source + ".vocab", encoding="utf-8", newline="\n") as lines:
        words = pl.Series("word", lines.read().split("\n")[:-1])
    is_csv = target.endswith(".csv")
    pl.from_numpy(np.load(source), orient="row").insert_column(0, words).write_csv(
        target,
        separator="," if is_csv else " ",
        include_header=is_csv,
        quote_style="necessary" if is_csv else "never",
        float_precision=int(decimals) if decimals else None,
    )


def statistics(path: str) -> None:
    a = (np.load(path) if path.endswith(".npy") else read_polars(path)).astype(np.float64)
    np.linalg.eigvalsh(a.T @ a)


def center(a: Matrix) -> Matrix:
    a -= np.ones(len(a), np.float32) @ a / len(a)
    return a


def unit_rows(a: Matrix) -> Matrix:
    unit(a)
    return a


def principal(a: Matrix) -> tuple[Matrix, Matrix]:
    values, vectors = np.linalg.eigh((a.T @ a).astype(np.float64))
    return np.sqrt(np.maximum(values[::-1], 1e-30)), vectors[:, ::-1]


def pca_removal(a: Matrix) -> Matrix:
    top = principal(center(a))[1][:, :1].astype(np.float32)
    a -= (a @ top) * top.T
    return a


def geomedian(a: Matrix) -> Matrix:
    squares = np.einsum("ij,ij->i", center(a), a)
    point = np.zeros(a.shape[1], np.float32)
    for _ in range(100):
        weights = 1 / np.sqrt(np.maximum(squares - 2 * (a @ point) + point @ point, 1e-30))
        point, previous = weights @ a / weights.sum(), point
        if np.linalg.norm(point - previous) * weights.mean() < 1e-6:
            break
    a -= point
    return unit_rows(a)


def specnorm(a: Matrix) -> Matrix:
    sigma, vectors = principal(a)
    return a @ (vectors * np.minimum(2 * np.sqrt((sigma**2).mean()) / sigma, 1)).astype(np.float32)


def same_singular_values(a: Matrix) -> Matrix:
    sigma, vectors = principal(a.astype(np.float64))
    return a @ (vectors * (np.sqrt((sigma**2).mean()) / sigma) @ vectors.T).astype(np.float32)


def top_singular_values(a: Matrix) -> Matrix:
    top = principal(a.astype(np.float64))[1][:, :40].astype(np.float32)
    return a @ top @ top.T


PIPELINES: dict[str, list[Callable[[Matrix], Matrix]]] = {
    "None": [],
    "C": [center],
    "L": [unit_rows],
    "PR": [pca_removal],
    "GeoMediaN": [geomedian],
    "SN": [specnorm],
    "C+L": [center, unit_rows],
    "C+SN+L": [center, specnorm, unit_rows],
    "I-C+L": [unit_rows] + [center, unit_rows] * 5,
    "I-C+SN+L": [normalize],
    "SSV": [same_singular_values],
    "SSVZ": [top_singular_values],
}


def run_stages(name: str, a: Matrix) -> Matrix:
    for stage in PIPELINES[name]:
        a = stage(a)
    return a


def run_pipeline(name: str, source: str, target: str) -> None:
    np.save(target, run_stages(name, np.load(source)))


def apply_transform(transform: str, source: str, target: str) -> None:
    with safe_open(transform, "numpy") as file:
        steps = file.metadata()["steps"].split(",")
    tensors, a = load_file(transform), np.load(source)
    for index, step in enumerate(steps):
        if step == "unit":
            unit(a)
        elif step == "shift":
            a += tensors[f"{index}.offset"]
        elif step == "low_rank":
            a += a @ tensors[f"{index}.down"] @ tensors[f"{index}.up"]
        else:
            a = a @ tensors[f"{index}.matrix"]
    np.save(target, a)


def bare_product(queries: str, targets: str) -> float:
    """Seconds for all dot products, in tiles, and for nothing else."""
    a, b = np.load(queries), np.load(targets)
    tile = np.empty((2000, 4000), np.float32)
    started = time.perf_counter()
    for i in range(0, len(a), 2000):
        for j in range(0, len(b), 4000):
            left, right = a[i : i + 2000], b[j : j + 4000]
            np.matmul(left, right.T, out=tile[: len(left), : len(right)])
    return time.perf_counter() - started


def ranks(queries: Matrix, targets: Matrix, own: Matrix) -> Matrix:
    """The rank of each query's own target, by cosine."""
    queries, targets = unit_rows(queries), unit_rows(targets)
    scores = np.einsum("ij,ij->i", queries, targets[own])[:, None]
    tiles = (queries @ targets[start : start + 4000].T for start in range(0, len(targets), 4000))
    return 1 + np.sum([np.count_nonzero(tile > scores, axis=1) for tile in tiles], axis=0)


def pair_rows(path: str) -> Matrix:
    """A dictionary of row numbers."""
    return np.loadtxt(path, np.int64).T


def score_bli(source: str, target: str, test: str) -> None:
    sources, targets = pair_rows(test)
    ranks(np.load(source)[sources], np.load(target), targets)


def sweep(source: str, target: str, train: str, test: str, *pipelines: str) -> None:
    (a, b), (sources, targets), raw = pair_rows(train), pair_rows(test), (np.load(source), np.load(target))
    for name in pipelines:
        x, y = (run_stages(name, side.copy()) for side in raw)
        u, _, vt = np.linalg.svd(x[a].T @ y[b])
        ranks(x[sources] @ (u @ vt), y, targets)


def foscttm(first: str, second: str) -> None:
    a, b = np.load(first), np.load(second)
    own, lengths = ((a - b) ** 2).sum(1), (b * b).sum(1)
    for start in range(0, len(a), 1000):
        rows = a[start : start + 1000]
        distances = (rows * rows).sum(1)[:, None] + lengths - 2 * rows @ b.T
        np.count_nonzero(distances < own[start : start + 1000, None]), np.count_nonzero(distances < own)


def recast(dtype: str, order: Literal["C", "F"], source: str, target: str) -> None:
    np.save(target, np.load(source).astype(dtype, order=order))


def floor(squares: str, source: str, target: str | None = None) -> float:
    """Seconds to load and save the matrix, plus `squares` × n d² flops at the measured peak."""
    started = time.perf_counter()
    a = np.load(source)
    if target:
        np.save(target, a)
    copying = time.perf_counter() - started
    square = np.ones((3000, 3000), np.float32)
    other = square.copy()
    seconds_per_flop = min(timeit.repeat(lambda: square @ other, number=1, repeat=2)) / (2 * 3000**3)
    return copying + float(squares) * a.size * a.shape[1] * seconds_per_flop


def make_matrix(rows: str, dim: str, target: str, noise: str = "0") -> None:
    """Seeded rows with a mean and a few strong directions, like real embeddings."""
    a = np.random.default_rng(0).standard_normal((int(rows), int(dim)), dtype=np.float32)
    a *= (0.1 + np.arange(1, int(dim) + 1) ** -0.7).astype(np.float32)
    a += 0.05
    if float(noise):
        a += float(noise) * np.random.default_rng(1).standard_normal(a.shape, dtype=np.float32)
    np.save(target, a)


def make_table(source: str, target: str) -> None:
    """A matrix as a table of documents, in Parquet or JSON Lines."""
    a = np.load(source)
    texts = [f"Passage {row}: " + "some words of running text, " * 7 for row in range(len(a))]
    table = pa.table({"id": np.arange(len(a)), "text": texts, "embedding": as_lists(a)})
    if target.endswith(".parquet"):
        pq.write_table(table, target, row_group_size=50_000)
    else:
        pl.DataFrame(table).write_ndjson(target)


def as_lists(a: Matrix) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(a.ravel(), a.shape[1])


def normalize_parquet(source: str, target: str) -> None:
    table = pq.read_table(source)
    a = np.concatenate([chunk.flatten().to_numpy() for chunk in table["embedding"].chunks])
    table = table.set_column(2, "embedding", as_lists(normalize(a.reshape(len(table), -1))))
    pq.write_table(table, target, use_dictionary=False, compression={"text": "snappy"})


def read_json_lines(source: str) -> None:
    vectors = pl.read_ndjson(source, schema={"id": pl.Int64, "embedding": pl.List(pl.Float32)})["embedding"]
    vectors.explode().to_numpy().reshape(len(vectors), -1)


def main(job: str, *arguments: str) -> None:
    jobs: dict[str, Callable[..., object]] = {
        "polars": lambda *paths: [read_polars(path) for path in paths],
        "write": write_polars,
        "recast": recast,
        "apply": apply_transform,
        "stats": statistics,
        "pipeline": run_pipeline,
        "safetensors": lambda source, target: save_file(load_file(source), target),
        "floor": floor,
        "product": bare_product,
        "bli": score_bli,
        "sweep": sweep,
        "foscttm": foscttm,
        "make": make_matrix,
        "table": make_table,
        "parquet": normalize_parquet,
        "jsonl": read_json_lines,
    }
    if job == "gensim":
        from gensim.models import KeyedVectors

        jobs[job] = lambda path: KeyedVectors.load_word2vec_format(path, binary=path.endswith(".bin"))
    started = time.perf_counter()
    result = jobs[job](*arguments)
    print(result if isinstance(result, float) else time.perf_counter() - started)


if __name__ == "__main__":
    main(*sys.argv[1:])
