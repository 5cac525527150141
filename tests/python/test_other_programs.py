"""Other programs load what specnorm writes, and specnorm loads what they write."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import reference
from gensim.models import KeyedVectors
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file


def read_gensim(name):
    vectors = KeyedVectors.load_word2vec_format(name, binary=".bin" in name, no_header=".glove" in name)
    return vectors.index_to_key, vectors.vectors


def read_matrix(name):
    matrix = np.load(name) if name.endswith(".npy") else load_file(name)["embeddings"]
    return Path(f"{name}.vocab").read_text("utf-8").split("\n")[:-1], matrix


def read_pandas(name):
    separator = "\t" if ".tsv" in name else ","
    table = pd.read_csv(name, sep=separator, index_col=0, keep_default_na=False, float_precision="round_trip")
    return list(table.index), table.to_numpy(np.float32)


READERS = {
    "a.vec": read_gensim,
    "a.vec.gz": read_gensim,
    "a.glove": read_gensim,
    "a.bin": read_gensim,
    "a.npy": read_matrix,
    "a.safetensors": read_matrix,
    "a.csv": read_pandas,
    "a.tsv.gz": read_pandas,
    "a.csv.zst": read_pandas,
}


@pytest.mark.parametrize("name", READERS)
def test_they_find_the_same_words_and_values(specnorm, project, name):
    words, matrix = reference.read_vec(project / "data/de.vec")
    matrix = (matrix / 7).astype(np.float32)
    np.save("in.npy", matrix)
    Path("in.npy.vocab").write_bytes(b"\n".join(words))
    # One of the words is "=", which CSV would otherwise guard with an apostrophe.
    specnorm("convert", "in.npy", "-o", name, "--raw-labels")
    found_words, found = READERS[name](name)
    assert found_words == [word.decode() for word in words]
    assert np.array_equal(found, matrix)


@pytest.mark.parametrize("options", [{}, {"index": False}, {"header": False}, {"sep": ";", "decimal": ","}])
def test_what_pandas_writes_is_read(specnorm, options):
    matrix = np.random.default_rng(0).normal(size=(4, 3)).astype(np.float32)
    pd.DataFrame(matrix, index=["a,b", 'say "hi"', "2010", "größe"]).to_csv("in.csv", **options)
    specnorm("convert", "in.csv", "-o", "out.npy")
    assert np.array_equal(np.load("out.npy"), matrix)


def test_a_real_models_word_embeddings_normalize(specnorm):
    model = hf_hub_download("sentence-transformers/all-MiniLM-L6-v2", "model.safetensors")
    tensor = "embeddings.word_embeddings.weight"
    specnorm("normalize", model, "--tensor", tensor, "-o", "out.npy")
    found = np.load("out.npy")[::20]
    expected = reference.run(load_file(model)[tensor].astype(np.float64), "I-C+SN+L")[::20]
    assert np.abs(found @ found.T - expected @ expected.T).max() < 1e-5


def test_the_documented_numpy_lines_apply_a_transform(specnorm, project):
    lines = re.search(r"```python\n(.*?)```", (project / "docs/transforms.md").read_text(), re.S)[1]
    documented = {}
    exec(lines, documented)
    source = project / "data/en.vec"
    specnorm("normalize", source, "-o", "out.npy", "--save-transform", "en.transform")
    found = documented["apply"]("en.transform", reference.read_vec(source)[1])
    assert np.abs(found - np.load("out.npy")).max() < 1e-5


def test_stats_agree_with_the_reference(specnorm, project):
    source = project / "data/en.vec"
    found = json.loads(specnorm("stats", source, "--json"))["spaces"][0]
    for key, expected in reference.statistics(reference.read_vec(source)[1]).items():
        assert found[key] == pytest.approx(expected, rel=1e-5)
