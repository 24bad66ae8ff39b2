"""Many numbers as text at once. Python's own formatting would take most of a requery."""

import numpy as np
import orjson

UNKNOWN = "null"


def rows_as_text(values: np.ndarray, decimals: int) -> list[str]:
    """Each row as JSON without the brackets at its two ends. What is not finite reads `UNKNOWN`."""
    if not len(values):
        return []
    rounded, depth = np.ascontiguousarray(values, float).round(decimals), values.ndim - 1
    text = orjson.dumps(rounded, option=orjson.OPT_SERIALIZE_NUMPY).decode()
    return text[depth + 1 : -depth - 1].split(f"{']' * depth},{'[' * depth}")
