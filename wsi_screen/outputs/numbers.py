"""Many numbers as text at once. Python's own formatting would take most of a requery."""

from functools import cache

import numpy as np
import orjson

UNKNOWN = "null"


def rows_as_text(values: np.ndarray, decimals: int) -> list[str]:
    """Each row as JSON without the brackets at its two ends. What is not finite reads `UNKNOWN`."""
    if not len(values):
        return []
    rounded = np.ascontiguousarray(values, float).round(decimals)
    return orjson.dumps(rounded, option=orjson.OPT_SERIALIZE_NUMPY).decode()[2:-2].split("],[")


def rings_as_text(rings: np.ndarray) -> list[str]:
    """Each of [rings, points, 2] as the JSON of a polygon's coordinates, to a tenth.

    A slide has millions of these numbers. Padded to one width, they are looked up instead of formatted.
    """
    tenths = np.rint(np.abs(rings) * 10).astype(np.int64)
    whole, is_negative = tenths // 10, rings < 0
    largest = int(whole.max(initial=0))
    count = min(2 ** largest.bit_length(), 10 ** len(str(largest)))  # so that a few tables serve
    numerals = _numerals(count, is_signed=bool(is_negative.any()))
    text = np.empty(
        rings.shape[:2], [("x", numerals.dtype), (",", "S3"), ("y", numerals.dtype), ("],[", "S5")]
    )
    for axis, (name, end) in enumerate([("x", ","), ("y", "],[")]):
        text[name] = numerals.take(whole[..., axis] + count * is_negative[..., axis])
        endings = np.array([f".{tenth}{end}" for tenth in range(10)], "S")
        text[end] = endings.take(tenths[..., axis] - 10 * whole[..., axis])
    joined, length = text.tobytes().decode(), text.itemsize * rings.shape[1]
    return [f"[[[{joined[start : start + length - 2]}]]" for start in range(0, len(joined), length)]


@cache
def _numerals(count: int, *, is_signed: bool) -> np.ndarray:
    """From 0 to below `count`, and then perhaps the same with a minus."""
    numerals = np.arange(count).astype(f"S{len(str(count - 1))}")
    numerals = np.concatenate([numerals, np.strings.add(b"-", numerals)]) if is_signed else numerals
    return np.strings.rjust(numerals, numerals.itemsize)
