"""Dot products between output rows agree with the float64 definition in scripts/reference.py."""

import os
from pathlib import Path

import numpy as np
import pytest
import reference

COMPARED_ROWS = 3000


@pytest.fixture(scope="module", params=["sample", "real"])
def vectors(request, project):
    if request.param == "sample":
        return reference.read_vec(project / "data/de.vec")[1]
    if "SPECNORM_VECTORS" not in os.environ:
        pytest.skip("SPECNORM_VECTORS is not set")
    return reference.read_vec(Path(os.environ["SPECNORM_VECTORS"]) / "de.vec")[1]


@pytest.mark.parametrize("pipeline", reference.PIPELINES)
@pytest.mark.parametrize(("offset", "tolerance"), [(0, 1e-5), (100, 1e-3)], ids=["plain", "crowded"])
def test_dot_products(specnorm, vectors, pipeline, offset, tolerance):
    np.save("in.npy", vectors + offset)
    specnorm("normalize", "in.npy", "-o", "out.npy", "-p", pipeline)
    rows = np.random.default_rng(0).permutation(len(vectors))[:COMPARED_ROWS]
    found = np.load("out.npy")[rows].astype(np.float64)
    for name in ("in.npy", "out.npy"):
        Path(name).unlink()
    expected = reference.run(vectors + offset, pipeline)[rows]
    products = expected @ expected.T
    error = np.abs(found @ found.T - products).max() / np.abs(products).max()
    print(f"{pipeline}: off by {error:.1e} of the largest")
    assert error <= tolerance


def test_the_geometric_median_does_not_depend_on_scale():
    matrix = np.random.default_rng(0).exponential(size=(200, 5))
    assert np.abs(reference.geomedian(matrix * 1e-30) - reference.geomedian(matrix)).max() < 1e-9


@pytest.mark.parametrize("memory", [[], ["--max-memory", "70M", "--threads", "1"]], ids=["held", "spilled"])
def test_stages_that_shrink(specnorm, vectors, memory):
    def svd(a):
        return a @ np.linalg.eigh(a.T @ a)[1][:, -8:]

    np.save("in.npy", vectors)
    for pipeline, expected in {
        "PCA(k=8)+SSV": reference.same_singular_values(svd(reference.center(vectors))),
        "SVD(k=8)+C+SN+L": reference.run(svd(vectors), "C+SN+L"),
    }.items():
        specnorm("normalize", "in.npy", "-o", "out.npy", "-p", pipeline, *memory)
        found, expected = np.load("out.npy")[:COMPARED_ROWS].astype(np.float64), expected[:COMPARED_ROWS]
        products = expected @ expected.T
        assert found.shape == expected.shape
        assert np.abs(found @ found.T - products).max() <= 1e-5 * np.abs(products).max()
