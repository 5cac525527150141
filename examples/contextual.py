"""Makes word vectors from multilingual BERT, and aligns them as in the paper's Table 5.

    python examples/contextual.py SOURCE.txt TARGET.txt TRAIN.tsv TEST.tsv [--min-count 2]

The texts have a sentence a line, may be gzipped, and need not be parallel. A token's vector is the
sum of its pieces over the last four layers (Xu and Koehn 2021). `specnorm convert --pool` averages
the tokens of each word as they arrive. It needs torch, transformers, and specnorm on the PATH.
"""

import argparse
import gzip
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import regex
import torch
from transformers import AutoModel, AutoTokenizer

MODEL = "google-bert/bert-base-multilingual-cased"
BATCH = 32
LAYERS = 4


def read_sentences(path: Path) -> list[list[str]]:
    """Each line's words and marks, shortest line first, so that batches need little padding."""
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    sentences = (regex.findall(r"\w+|[^\w\s]", line) for line in data.decode("utf-8-sig").splitlines())
    return sorted(filter(None, sentences), key=len)


class Encoder:
    def __init__(self) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(MODEL)
        self.model = AutoModel.from_pretrained(MODEL)

    def count_tokens(self, sentences: list[list[str]]) -> int:
        pieces = self.tokenizer(sentences, is_split_into_words=True, truncation=True)
        return sum(len(set(pieces.word_ids(index)) - {None}) for index in range(len(sentences)))

    @torch.inference_mode()
    def tokens(self, sentences: list[list[str]]) -> Iterator[tuple[str, np.ndarray]]:
        for start in range(0, len(sentences), BATCH):
            batch = sentences[start : start + BATCH]
            pieces = self.tokenizer(
                batch, is_split_into_words=True, truncation=True, padding=True, return_tensors="pt"
            )
            layers = self.model(**pieces, output_hidden_states=True).hidden_states[-LAYERS:]
            for index, vectors in enumerate(torch.stack(layers).sum(0).numpy()):
                sums: dict[int, np.ndarray] = {}
                for word, vector in zip(pieces.word_ids(index), vectors):
                    if word is not None:
                        sums[word] = sums.get(word, 0) + vector
                yield from ((batch[index][word].lower(), vector) for word, vector in sums.items())

    def pool(self, text: Path, output: Path, min_count: int) -> None:
        """Pipes the tokens to specnorm, in word2vec's binary format."""
        sentences = read_sentences(text)
        command = ["specnorm", "convert", "-", "-o", str(output), "--pool", f"--min-count={min_count}"]
        with subprocess.Popen([*command, "--from=word2vec"], stdin=subprocess.PIPE) as specnorm:
            assert specnorm.stdin
            specnorm.stdin.write(b"%d %d\n" % (self.count_tokens(sentences), self.model.config.hidden_size))
            for word, vector in self.tokens(sentences):
                specnorm.stdin.write(word.encode() + b" " + vector.astype("<f4").tobytes() + b"\n")
        if specnorm.returncode:
            raise SystemExit(specnorm.returncode)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("source", "target", "train", "test"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--min-count", type=int, default=2, help="the fewest occurrences of a word")
    options = parser.parse_args()
    for path in (options.source, options.target, options.train, options.test):
        if not path.is_file():
            parser.error(f"{path} is not a file")

    encoder = Encoder()
    with tempfile.TemporaryDirectory() as folder:
        encoder.pool(options.source, Path(folder, "source.npy"), options.min_count)
        encoder.pool(options.target, Path(folder, "target.npy"), options.min_count)
        dictionaries = ["-d", options.train.resolve(), "--test", options.test.resolve()]
        pipelines = ["-p", "None", "-p", "I-C+L", "-p", "I-C+SN+L"]
        command = ["specnorm", "sweep", "source.npy", "target.npy", *dictionaries, *pipelines]
        subprocess.run(command, cwd=folder, check=True)


if __name__ == "__main__":
    main()
