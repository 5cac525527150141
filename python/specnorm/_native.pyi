from collections.abc import Iterable
from os import PathLike
from typing import Any, Literal, TypeAlias, TypedDict, final

import numpy as np
from numpy.typing import ArrayLike, NDArray
from typing_extensions import Unpack

__version__: str

_Path: TypeAlias = str | PathLike[str]

class _Recipe(TypedDict, total=False):
    beta: float | None
    iterations: int | None
    keep_basis: bool
    fit_rows: int | None
    sample: int | None
    seed: int

class _Alignment(_Recipe, total=False):
    keep_target: bool
    rate: float | None
    steps: int | None
    search_rows: int | None
    rounds: int | None
    hidden: int | None
    time_limit: float | None

@final
class Transform:
    def __new__(cls, data: bytes) -> Transform: ...
    @property
    def input_dim(self) -> int: ...
    @property
    def output_dim(self) -> int: ...
    def apply(self, x: ArrayLike) -> NDArray[Any]: ...
    def save(self, path: _Path) -> None: ...
    @staticmethod
    def load(path: _Path) -> Transform: ...

def load(
    path: _Path,
    *,
    format: str | None = None,
    max_vocab: int | None = None,
    repair: bool = False,
    vocab: _Path | None = None,
    tensor: str | None = None,
    column: str | None = None,
    id: str | None = None,
    header: bool | None = None,
    labels: bool | None = None,
    bits: bool | None = None,
) -> tuple[list[str] | None, NDArray[np.float32]]: ...
def save(
    path: _Path,
    x: ArrayLike,
    words: Iterable[str | bytes | int] | None = None,
    *,
    format: str | None = None,
    precision: int | None = None,
    dtype: Literal["f32", "f16", "i8", "bits"] | None = None,
    bits: bool | None = None,
) -> None: ...
def normalize(x: ArrayLike, pipeline: str = "I-C+SN+L", **options: Unpack[_Recipe]) -> NDArray[Any]: ...
def fit(x: ArrayLike, pipeline: str = "I-C+SN+L", **options: Unpack[_Recipe]) -> Transform: ...
def stats(x: ArrayLike, pipeline: str = "None", **options: Unpack[_Recipe]) -> dict[str, Any]: ...
def align(
    x: ArrayLike,
    z: ArrayLike,
    pairs: Iterable[Iterable[int]] | None = None,
    method: str = "proc",
    pipeline: str | None = None,
    **options: Unpack[_Alignment],
) -> tuple[Transform, Transform]: ...
def main(arguments: list[str]) -> int: ...
