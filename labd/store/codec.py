"""Samples as compact bytes: int64 time steps and float32 values, each byte-shuffled, then deflated."""

import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labd.model.samples import Block, Digest

_GROUPS, _FEWEST_SAMPLES = 25, 250
_GROUP = np.dtype([("time", "<i8"), ("count", "<u4"), ("minimum", "<f4"), ("mean", "<f4"), ("maximum", "<f4")])
CODEC = 1


def encode(times: NDArray[np.int64], values: NDArray[np.float64]) -> bytes:
    steps = np.diff(times, prepend=times[0]).astype("<i8")
    # Shuffled bytes are runs or noise, so a search for other repeats would only take time.
    deflater = zlib.compressobj(1, strategy=zlib.Z_RLE)
    return deflater.compress(_shuffle(steps) + _shuffle(values.astype("<f4"))) + deflater.flush()


def decode(data: bytes, first_time: int) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    raw = np.frombuffer(zlib.decompress(data), np.uint8).reshape(8 + 4, -1)
    steps, values = _unshuffle(raw[:8], "<i8"), _unshuffle(raw[8:], "<f4")
    return first_time + np.cumsum(steps, dtype=np.int64), values.astype(np.float64)


def _shuffle(array: NDArray[Any]) -> bytes:
    """All first bytes, then all second bytes, and so on: neighbours' high bytes agree, and deflate well."""
    return array.view(np.uint8).reshape(len(array), -1).T.tobytes()


def _unshuffle(planes: NDArray[np.uint8], kind: str) -> NDArray[Any]:
    """A plane at a time, which for a large chunk takes a third as long as a transposed copy."""
    interleaved = np.empty(planes.shape[::-1], np.uint8)
    for at, plane in enumerate(planes):
        interleaved[:, at] = plane
    return interleaved.view(kind).ravel()


def encode_envelope(block: Block) -> bytes | None:
    """A large chunk's outline, so that a long stretch can be drawn without unpacking its samples."""
    count = len(block.times)
    if count < _FEWEST_SAMPLES:
        return None
    firsts = np.arange(_GROUPS) * count // _GROUPS
    groups = np.empty(_GROUPS, _GROUP)
    groups["count"] = sizes = np.diff(firsts, append=count)
    groups["time"] = block.times[firsts + sizes // 2]
    groups["minimum"] = np.minimum.reduceat(block.values, firsts)
    groups["mean"] = np.add.reduceat(block.values, firsts) / sizes
    groups["maximum"] = np.maximum.reduceat(block.values, firsts)
    return groups.tobytes()


def decode_envelopes(envelopes: Sequence[bytes]) -> Digest:
    groups = np.frombuffer(b"".join(envelopes), _GROUP)
    return Digest(groups["time"], *(groups[name].astype(float) for name in ("count", "minimum", "mean", "maximum")))
