"""Fits a normalization on a corpus of sentence embeddings, and applies it to new queries.

    python examples/sentences.py [CORPUS.txt [QUERY...]]

The corpus has a sentence a line. Without one, it is the first line of every docstring in the top
modules of Python's standard library. This shows the spectrum and each query's best match, before
and after; it does not measure retrieval quality.
"""

import ast
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from sentence_transformers import SentenceTransformer

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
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

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.save(folder / "corpus.npy", model.encode(corpus))
        np.save(folder / "queries.npy", model.encode(queries))
        for command in (
            "fit corpus.npy -o model.transform",
            "apply model.transform corpus.npy queries.npy -o normalized",
            "stats corpus.npy normalized/corpus.npy",
        ):
            subprocess.run(["specnorm", *command.split()], cwd=folder, check=True)

        for label, place in (("before", folder), ("after", folder / "normalized")):
            cosines = np.load(place / "queries.npy") @ np.load(place / "corpus.npy").T
            for query, row in zip(queries, cosines):
                print(f"{label:6} {query!r} -> {corpus[row.argmax()]!r} ({row.max():.2f})")


if __name__ == "__main__":
    main(*sys.argv[1:])
