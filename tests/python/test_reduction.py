"""The shrinking stages and retrieval scores, beside scikit-learn, trec_eval and faiss."""

import json
from pathlib import Path

import faiss
import numpy as np
import pytest
import pytrec_eval
from sklearn.decomposition import PCA, TruncatedSVD


def rows(count, seed):
    values = np.random.default_rng(seed).normal(size=(count, 64)) * np.linspace(3, 0.2, 64) + 0.5
    return values.astype(np.float32)


@pytest.mark.parametrize("count", [500, 40_000])
@pytest.mark.parametrize(
    ("stage", "model"), [("PCA", PCA(20, svd_solver="full")), ("SVD", TruncatedSVD(20, algorithm="arpack"))]
)
def test_reductions_agree_with_scikit_learn(specnorm, stage, model, count):
    matrix = rows(count, 0)
    np.save("in.npy", matrix)
    specnorm("normalize", "in.npy", "-o", "out.npy", "-p", f"{stage}(k=20)")
    found, expected = np.load("out.npy")[:500], model.fit_transform(matrix.astype(np.float64))[:500]
    products = expected @ expected.T
    assert np.abs(found @ found.T - products).max() < 1e-5 * products.max()


def test_scores_agree_with_trec_eval(specnorm):
    documents, queries = rows(300, 0), rows(40, 1)
    np.save("docs.npy", documents)
    np.save("queries.npy", queries)
    random = np.random.default_rng(2)
    qrels = {
        str(query): {str(row): int(random.integers(4)) for row in random.choice(300, 30, replace=False)}
        for query in range(35)
    }
    lines = (f"{query} 0 {row} {grade}\n" for query in qrels for row, grade in qrels[query].items())
    Path("qrels").write_text("".join(lines))
    found = json.loads(specnorm("eval", "retrieval", "docs.npy", "queries.npy", "--qrels", "qrels", "--json"))

    cosines = queries @ documents.T / np.linalg.norm(documents, axis=1)
    run = {
        query: {str(row): float(score) for row, score in enumerate(cosines[int(query)])} for query in qrels
    }
    scores = pytrec_eval.RelevanceEvaluator(qrels, {"ndcg_cut.10", "recall.10,100"}).evaluate(run).values()
    for ours, theirs in {
        "ndcg_at_10": "ndcg_cut_10",
        "recall_at_10": "recall_10",
        "recall_at_100": "recall_100",
    }.items():
        assert found[ours] == pytest.approx(np.mean([score[theirs] for score in scores]))


def test_packed_bits_load_into_faiss(specnorm):
    matrix = rows(200, 0)
    np.save("in.npy", matrix)
    specnorm("normalize", "in.npy", "-o", "bits.npy", "-p", "BITS")
    bits = np.load("bits.npy")
    np.testing.assert_array_equal(bits, np.packbits(matrix > 0, axis=1))
    index = faiss.IndexBinaryFlat(64)
    index.add(bits)
    assert list(index.search(bits, 1)[1].ravel()) == list(range(200))
