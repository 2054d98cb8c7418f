"""A map in a few hundred bytes: the rounded cosine transform of its square root.

Maps are smooth, so most coefficients round to zero. The root keeps the faint parts of a map from drowning in the error.
"""

import struct
from functools import lru_cache

import numpy as np
import pyarrow as pa

from streamsal.arrays import Floats
from streamsal.threads import one_blas_thread

_MAX_ERROR_OF_PEAK = 0.0045
_STEPS = [0.008 * 0.75**attempt for attempt in range(8)]  # tried in turn, until the error is small enough
_LEAST_SHARE_OF_PEAK = 1e-9
_HEADER = struct.Struct("<HHff")  # rows, columns, step, the least value as a share of the peak
_ZSTD = pa.Codec("zstd", 1)


@one_blas_thread
def encode_map(density: Floats) -> bytes:
    """Encode a (rows, columns) density so that it comes back within 0.5% of its peak."""
    rows, columns = density.shape
    peak = float(density.max())
    if not 0 < peak < np.inf:
        raise ValueError("a map must be finite, and not all zero")
    floor = max(float(density.min()) / peak, _LEAST_SHARE_OF_PEAK)
    root = np.sqrt(np.maximum(density / peak, floor), dtype=np.float32)
    spectrum = _cosines(rows) @ root @ _cosines(columns).T
    for step in _STEPS:
        levels = np.rint(spectrum / step)
        if np.abs(_density(levels, step, floor) - density).max() <= _MAX_ERROR_OF_PEAK * peak:
            break
    else:  # a lone spike on a faint ground, whose sum is sensitive to the least error
        step = _STEPS[-1] / 1000
        levels = np.rint(spectrum / step)
    signed = levels.astype("<i4").take(_coarse_to_fine(rows, columns))
    folded = (signed << 1) ^ (signed >> 31)  # small magnitudes of either sign get zero high bytes
    planes = folded.view(np.uint8).reshape(-1, 4).T.tobytes()
    return _HEADER.pack(rows, columns, step, floor) + _ZSTD.compress(planes, asbytes=True)


@one_blas_thread
def decode_map(data: bytes) -> Floats:
    rows, columns, step, floor = _HEADER.unpack_from(data)
    planes = np.frombuffer(_ZSTD.decompress(data[_HEADER.size :], 4 * rows * columns), np.uint8).reshape(4, -1)
    folded = np.stack(list(planes), axis=1).view("<i4").ravel()
    levels = np.empty(rows * columns, np.float32)
    levels[_coarse_to_fine(rows, columns)] = (folded >> 1) ^ -(folded & 1)
    return _density(levels.reshape(rows, columns), step, floor)


def _density(levels: Floats, step: float, floor: float) -> Floats:
    root = _cosines(levels.shape[0]).T @ levels @ _cosines(levels.shape[1])
    density = np.square(np.maximum(root, floor**0.5 / step, out=root), out=root)
    return np.divide(density, density.sum(), out=density)


@lru_cache(maxsize=256)
def _coarse_to_fine(rows: int, columns: int) -> np.ndarray:
    """The coefficients by rising frequency, which gathers the zeros at the end."""
    squares = (np.arange(rows)[:, None] * columns) ** 2 + (np.arange(columns) * rows) ** 2
    return np.argsort(squares, axis=None, kind="stable")


@lru_cache(maxsize=256)
def _cosines(length: int) -> Floats:
    """The orthonormal DCT-II, a frequency a row."""
    basis = np.cos(np.outer(np.arange(length), np.arange(length) + 0.5) * np.pi / length)
    return (basis / np.linalg.norm(basis, axis=1, keepdims=True)).astype(np.float32)
