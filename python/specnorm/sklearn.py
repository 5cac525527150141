"""A scikit-learn transformer. It needs scikit-learn 1.6 or later."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from . import fit

FLOATS = (np.float32, np.float64, np.float16)


class Normalizer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Fits a specnorm pipeline, and keeps it as `transform_`.

    The parameters are those of `specnorm.fit`. The output is that of `Transform.apply`.
    """

    def __init__(
        self,
        pipeline: str = "I-C+SN+L",
        *,
        keep_basis: bool = False,
        fit_rows: int | None = None,
        sample: int | None = None,
        seed: int = 0,
    ) -> None:
        self.pipeline = pipeline
        self.keep_basis = keep_basis
        self.fit_rows = fit_rows
        self.sample = sample
        self.seed = seed

    def fit(self, X: ArrayLike, y: object = None) -> "Normalizer":
        rows = validate_data(self, X, dtype=FLOATS)
        try:
            self.transform_ = fit(
                rows,
                self.pipeline,
                keep_basis=self.keep_basis,
                fit_rows=self.fit_rows,
                sample=self.sample,
                seed=self.seed,
            )
        except ValueError as error:
            raise ValueError(f"{error} (n_samples={len(rows)}, n_features={rows.shape[1]})") from None
        self._n_features_out = len(self.transform_.apply(rows[0]))
        return self

    def transform(self, X: ArrayLike) -> NDArray[Any]:
        check_is_fitted(self, "transform_")
        return self.transform_.apply(validate_data(self, X, dtype=FLOATS, reset=False))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
