"""Times calls to the Python module, and prints their seconds.

time_module.py JOB [FILE]
"""

import sys
import timeit
from collections.abc import Callable

import numpy as np
import specnorm
import tuned_numpy


def once(call: Callable[[], object]) -> float:
    return timeit.timeit(call, number=1)


def beside_numpy(x: np.ndarray) -> list[float]:
    """The best of three alternating runs. NumPy works in place, so it gets a copy beforehand."""
    runs = []
    for _ in range(3):
        copy = x.copy()
        runs.append((once(lambda: specnorm.normalize(x)), once(lambda: tuned_numpy.normalize(copy))))
    return list(np.min(runs, axis=0))


def one_vector() -> float:
    x = np.random.default_rng(0).standard_normal((5000, 384), dtype=np.float32)
    x *= (0.1 + np.arange(1, 385) ** -0.7).astype(np.float32)
    transform = specnorm.fit(x + 0.05)
    return float(np.median([once(lambda: transform.apply(row)) for row in x]))


def main(job: str, path: str = "") -> None:
    x = np.load(path) if path.endswith(".npy") else np.empty(0)
    jobs: dict[str, Callable[[], list[float]]] = {
        "normalize": lambda: beside_numpy(x),
        "alone": lambda: [once(lambda: specnorm.normalize(x))],
        "copy": lambda: [once(x.copy)],
        "vector": lambda: [one_vector()],
        "load": lambda: [once(lambda: specnorm.load(path))],
    }
    print(*jobs[job]())


if __name__ == "__main__":
    main(*sys.argv[1:])
