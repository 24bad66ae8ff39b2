"""Synthetic weights for the published network, by the recipe that the golden outputs were made with."""

import csv
import json
import zlib
from functools import cache

import numpy as np
import torch

from tests.support import DATA

RANGES = {
    "zero": (0, 0),
    "small_bias": (-0.002, 0.002),
    "bias": (-0.1, 0.1),
    "ln_weight": (0.7, 1.3),
    "gamma": (0.2, 0.6),
    "bn_weight": (0.12, 0.24),
    "bn_mean": (-0.2, 0.2),
    "bn_var": (0.01, 0.03),
    "alpha": (0.5, 0.9),
    "scale": (-0.6, 0),
    "offset": (-3, -1),
}


def tensor_rows():
    with (DATA / "checkpoint-tensors.tsv").open() as file:
        return list(csv.DictReader(file, delimiter="\t"))


@cache
def golden():
    return dict(np.load(DATA / "golden.npz"))


@cache
def golden_state():
    state = {}
    for row in tensor_rows():
        shape, rule = json.loads(row["shape"]), row["golden_rule"]
        bound = np.sqrt(3 / np.prod(shape[1:])) * (0.02 if rule == "small_kernel" else 1)
        low, high = RANGES.get(rule, (-bound, bound))
        draws = np.random.Generator(np.random.PCG64(zlib.crc32(row["name"].encode()))).random(shape)
        state[row["name"]] = torch.from_numpy(np.array(low + (high - low) * draws).astype(row["dtype"]))
    return state
