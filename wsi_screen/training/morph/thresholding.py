"""Outline a cell by thresholds. The outlines are rough; a network averages their errors."""

import cv2
import numpy as np

from wsi_screen.training.blobs import nuclear_density

REACH = 64
"""Half the side of the patch that a cell is measured in, in pixels."""

_DISTANCE = np.hypot(*(np.indices((2 * REACH, 2 * REACH)) - REACH + 0.5)).astype(np.float32)
_CORE = np.s_[REACH - 28 : REACH + 28, REACH - 28 : REACH + 28]
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


def outline_at_point(density: np.ndarray) -> np.ndarray | None:
    """The mask of the nucleus at the patch's centre."""
    dark = cv2.GaussianBlur(nuclear_density(density[_CORE]), (0, 0), 0.8)
    slope = np.hypot(cv2.Sobel(dark, cv2.CV_32F, 1, 0), cv2.Sobel(dark, cv2.CV_32F, 0, 1))
    near = _DISTANCE[_CORE] < 4
    seed = np.unravel_index(np.argmax(dark * near), dark.shape)
    best, best_slope = None, 0.0
    for threshold in np.linspace(np.percentile(dark, 25), dark[seed], 10)[1:-1]:
        _, parts = cv2.connectedComponents((dark > threshold).astype(np.uint8), connectivity=4)
        mask = _filled(parts == parts[seed])
        if mask.sum() < 30 or _DISTANCE[_CORE][mask].max() > min(26, 2.1 * np.sqrt(mask.sum() / np.pi)):
            continue
        edge_slope = float(slope[mask & ~_eroded(mask, 1)].mean())
        if edge_slope > best_slope * 1.08:  # the steepest outline, with a lead for the larger one
            best, best_slope = mask, edge_slope
    if best is None:
        return None
    nucleus = np.zeros(_DISTANCE.shape, bool)
    nucleus[_CORE] = best
    return nucleus


def outline_in_box(density: np.ndarray, size: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """Masks of the nucleus and of its cell, from a box round the whole cell."""
    radius = float(np.sqrt(size.prod())) / 2
    dark = cv2.GaussianBlur(nuclear_density(density), (0, 0), 0.6)
    body = _filled((0.92 * radius > _DISTANCE) & (density.max(axis=2) > 0.12))
    if body.sum() < 40:
        return None
    levels = (dark[_eroded(body, 1)] * 100).clip(0, 255).astype(np.uint8)
    threshold = cv2.threshold(levels, 0, 255, cv2.THRESH_OTSU)[0] / 100
    nucleus = cv2.morphologyEx((body & (dark > threshold)).astype(np.uint8), cv2.MORPH_OPEN, _CROSS) > 0
    return (nucleus, body) if nucleus.sum() >= 20 else None


def _eroded(mask: np.ndarray, steps: int) -> np.ndarray:
    return cv2.erode(mask.astype(np.uint8), _CROSS, iterations=steps) > 0


def _filled(mask: np.ndarray) -> np.ndarray:
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.drawContours(np.zeros(mask.shape, np.uint8), contours, -1, 1, -1) > 0
