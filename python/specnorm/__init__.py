"""Normalize, shrink, inspect and align embeddings.

Arrays may have any float type and layout, and are never changed. Work runs on all cores without
the GIL, and stops on Ctrl-C. Bad input raises ValueError, and a failed read or write OSError.
"""

from ._native import Transform, __version__, align, fit, load, normalize, save, stats

__all__ = ["Transform", "__version__", "align", "fit", "load", "normalize", "save", "stats"]
