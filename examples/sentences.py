"""Shrinks a corpus of sentence embeddings, and searches it with new queries.

    python examples/sentences.py [CORPUS.txt [QUERY...]]

The corpus has a sentence a line. Without one, it is the first line of every docstring in the top
modules of Python's standard library. This shows each query's best match, before
and after; it does not measure retrieval quality.
"""

import ast
import sys
from pathlib import Path

import numpy as np
import specnorm
from sentence_transformers import SentenceTransformer

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
PIPELINE = "SVD(k=128)+L+R+Q8"
QUERIES = ["delete a folder and all that is in it", "shuffle a list", "what day of the week is it"]


def docstring_summaries() -> list[str]:
    summaries = set()
    for path in Path(ast.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.FunctionDef | ast.ClassDef) and (text := ast.get_docstring(node)):
                summaries.add(text.splitlines()[0])
    return sorted(summaries)


def main(corpus_file: str | None = None, *given_queries: str) -> None:
    corpus = Path(corpus_file).read_text("utf-8").splitlines() if corpus_file else docstring_summaries()
    queries = list(given_queries) or QUERIES
    model = SentenceTransformer(MODEL)

    documents, asked = model.encode(corpus), model.encode(queries)
    transform = specnorm.fit(documents, PIPELINE)
    for label, x, y in (
        ("before", documents, asked),
        ("after", transform.apply(documents), transform.apply(asked)),
    ):
        print(f"{label}: {x[0].nbytes} bytes a row")
        for query, scores in zip(queries, y.astype(np.float32) @ x.T):
            print(f"  {query!r} -> {corpus[scores.argmax()]!r}")


if __name__ == "__main__":
    main(*sys.argv[1:])
