"""PCA from npy to npy, as the users of two libraries write it.

peer_pca.py scikit-learn|faiss IN OUT K
"""

import sys

import numpy as np


def reduce(library: str, a: np.ndarray, k: int) -> np.ndarray:
    if library == "faiss":
        import faiss

        pca = faiss.PCAMatrix(a.shape[1], k)
        pca.train(a)
        return pca.apply(a)
    from sklearn.decomposition import PCA

    return PCA(k, svd_solver="covariance_eigh").fit_transform(a)


if __name__ == "__main__":
    library, source, target, k = sys.argv[1:]
    np.save(target, reduce(library, np.load(source), int(k)))
