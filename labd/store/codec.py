"""Samples as compact bytes: time steps and float32 values, each byte-shuffled, then deflated.

Codec 1 holds each step in 8 bytes. Codec 2, for large chunks, has a header with the shortest step, and holds what each
step has over that in as few bytes as it takes, which is none at an even pace. The first byte tells them apart.
"""

import struct
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from labd.model.samples import Block, Digest

_GROUPS, _FEWEST_SAMPLES = 25, 250
_GROUP = np.dtype([("time", "<i8"), ("count", "<u4"), ("minimum", "<f4"), ("mean", "<f4"), ("maximum", "<f4")])
_HEADER = struct.Struct("<BIq")
"""Codec 2's number, which no zlib stream starts with, the count of samples and the shortest step."""

Samples = tuple[NDArray[np.int64], NDArray[np.float64]]


def encode(times: NDArray[np.int64], values: NDArray[np.float64]) -> bytes:
    steps, header, width = np.diff(times, prepend=times[0]).astype("<i8"), b"", 8
    if len(times) >= _FEWEST_SAMPLES:
        shortest = int(steps[1:].min())
        steps[1:] -= shortest
        header, width = _HEADER.pack(2, len(times), shortest), (int(steps.max()).bit_length() + 7) // 8
    # Shuffled bytes are runs or noise, so a search for other repeats would only take time.
    deflater = zlib.compressobj(1, strategy=zlib.Z_RLE)
    return header + deflater.compress(_shuffle(steps, width) + _shuffle(values.astype("<f4"), 4)) + deflater.flush()


def number_of(data: bytes) -> int:
    return 2 if data[0] == 2 else 1


def decode(data: bytes, first_time: int) -> Samples:
    return unpack(data, inflate(data), first_time)


def inflate(data: bytes) -> bytes:
    """The slow half of decoding, during which other threads can run."""
    if number_of(data) == 1:
        return zlib.decompress(data)
    # On a large chunk, ISA-L takes half as long as zlib.
    return isal_zlib.decompress(data[_HEADER.size :], bufsize=4 * _HEADER.unpack_from(data)[1] + 1)


def unpack(data: bytes, inflated: bytes, first_time: int) -> Samples:
    count, shortest = (len(inflated) // 12, 0) if number_of(data) == 1 else _HEADER.unpack_from(data)[1:]
    planes = np.frombuffer(inflated, np.uint8).reshape(-1, count)
    if shortest:
        times = np.arange(count, dtype=np.int64)
        times *= shortest
        times += first_time
    else:
        times = np.full(count, first_time, np.int64)
    if len(planes) > 4:
        times += _unshuffle(planes[:-4], "<i8").cumsum()
    return times, _unshuffle(planes[-4:], "<f4").astype(np.float64)


def decode_joined(chunks: Sequence[bytes], first_times: Sequence[int]) -> Samples:
    """Decodes several chunks into one series. A slow meter's hold a few samples each, so they are unpacked together."""
    inflated = [*map(inflate, chunks)]
    if 2 in map(number_of, chunks):
        times, values = zip(*map(unpack, chunks, inflated, first_times), strict=True)
        return np.concatenate(times), np.concatenate(values)
    counts = np.fromiter(map(len, inflated), np.int64) // 12
    starts, raw = counts.cumsum() - counts, np.frombuffer(b"".join(inflated), np.uint8)
    in_first_plane, stride = np.arange(counts.sum()) + 11 * starts.repeat(counts), counts.repeat(counts)
    planes = np.array([raw[in_first_plane + at * stride] for at in range(12)])
    elapsed = _unshuffle(planes[:8], "<i8").cumsum()
    shifts = np.array(first_times, np.int64) - elapsed[starts]
    return elapsed + shifts.repeat(counts), _unshuffle(planes[8:], "<f4").astype(np.float64)


def _shuffle(array: NDArray[Any], width: int) -> bytes:
    """All first bytes, then all second bytes, and so on: neighbours' high bytes agree, and deflate well."""
    return array.view(np.uint8).reshape(len(array), -1).T[:width].tobytes()


def _unshuffle(planes: NDArray[np.uint8], kind: str) -> NDArray[Any]:
    """A plane at a time, which for a large chunk takes a third as long as a transposed copy."""
    interleaved = np.zeros((planes.shape[1], np.dtype(kind).itemsize), np.uint8)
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
