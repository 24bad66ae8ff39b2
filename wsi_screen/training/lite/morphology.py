"""Outline a cell classically and measure it. The outlines are rough; the network averages their errors."""

import cv2
import numpy as np

from wsi_screen.training.blobs import nuclear_density

REACH = 64
"""Half the side of the patch that a cell is measured in, in pixels."""

_DISTANCE = np.hypot(*(np.indices((2 * REACH, 2 * REACH)) - REACH + 0.5)).astype(np.float32)
_CORE = np.s_[REACH - 28 : REACH + 28, REACH - 28 : REACH + 28]
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


def outline_at_point(density: np.ndarray, room_px: float) -> tuple[np.ndarray, np.ndarray] | None:
    """Masks of the nucleus at the patch's centre, and of its cell, which reaches at most `room_px` out."""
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
    radius = np.sqrt(best.sum() / np.pi)
    stain = cv2.GaussianBlur(density.mean(axis=2), (0, 0), 1.0)
    rays = cv2.warpPolar(stain, (REACH, 32), (REACH - 0.5, REACH - 0.5), REACH, cv2.INTER_LINEAR)
    start = int(radius) + 3
    limit = max(0.05, 0.4 * float(np.median(rays[:, start : start + 4])))
    outside = np.pad(rays[:, start - 2 :] < limit, ((0, 0), (0, 1)), constant_values=True)
    reach = min(start - 2 + float(np.median(outside.argmax(axis=1))), max(room_px, radius + 2))
    return nucleus, nucleus | ((reach > _DISTANCE) & (stain > limit))


def outline_in_box(density: np.ndarray, size: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """The same, for a box round the whole cell."""
    radius = float(np.sqrt(size.prod())) / 2
    dark = cv2.GaussianBlur(nuclear_density(density), (0, 0), 0.6)
    body = _filled((0.92 * radius > _DISTANCE) & (density.max(axis=2) > 0.12))
    if body.sum() < 40:
        return None
    levels = (dark[_eroded(body, 1)] * 100).clip(0, 255).astype(np.uint8)
    threshold = cv2.threshold(levels, 0, 255, cv2.THRESH_OTSU)[0] / 100
    nucleus = cv2.morphologyEx((body & (dark > threshold)).astype(np.uint8), cv2.MORPH_OPEN, _CROSS) > 0
    return (nucleus, body) if nucleus.sum() >= 20 else None


def measure(density: np.ndarray, nucleus: np.ndarray, body: np.ndarray, mpp: float) -> dict[str, float]:
    rows, columns = np.nonzero(nucleus)
    points = np.stack([columns, rows]).astype(np.float32)
    centre, spread = points.mean(axis=1), np.cov(points) + np.eye(2) / 12
    minor, major = np.linalg.eigvalsh(spread)
    area, body_area = len(rows), int(body.sum())
    # Among all shapes, an ellipse packs its area into the smallest second moments.
    irregularity = 1 - area / (4 * np.pi * np.sqrt(minor * major))
    dark = nuclear_density(density)
    inner = _eroded(nucleus, 2) if area > 90 else nucleus
    inner = inner if inner.sum() > 5 else nucleus
    body_centre = np.mean(np.nonzero(body), axis=1)[::-1]
    traits = {
        "nucleus_um": 2 * np.sqrt(area / np.pi) * mpp,
        "cell_um": 2 * np.sqrt(body_area / np.pi) * mpp,
        "nc_ratio": area / body_area,
        "elongation": np.sqrt(major / minor),
        "irregularity": irregularity,
        "eccentricity": np.hypot(*(centre - body_centre)) / np.sqrt(body_area / np.pi),
        "darkness": dark[inner].mean(),
    }
    if area > 90:
        traits["texture"] = dark[inner].std() / max(dark[inner].mean(), 0.1)
    distance = cv2.distanceTransform((~nucleus).astype(np.uint8), cv2.DIST_L2, 3)
    cytoplasm = _eroded(body, 1) & (distance > 1.5) & (distance < 20)
    if cytoplasm.sum() > 25:
        red, green, blue = np.median(density[cytoplasm], axis=0)
        level = max((red + green + blue) / 3, 0.05)
        stain = np.where(body & (distance > 1.5), density.mean(axis=2), level).astype(np.float32)
        holes = cv2.morphologyEx(stain, cv2.MORPH_BLACKHAT, np.ones((9, 9), np.uint8))
        traits["density"] = level
        traits["warmth"] = ((green + 2 * blue) / 3 - red) / level
        traits["granularity"] = np.median(np.abs(stain - cv2.medianBlur(stain, 5))[cytoplasm])
        traits["vacuoles"] = np.percentile(holes[cytoplasm], 85) / max(level, 0.2)
        close, far = cytoplasm & (distance < 7), cytoplasm & (distance > 11)
        has_room = far.sum() > 60 and close.any()
        traits["halo"] = (stain[far].mean() - stain[close].mean()) / level if has_room else -0.2
    return {name: float(value) for name, value in traits.items()}


def box_size(nucleus: np.ndarray, body: np.ndarray, mpp: float) -> np.ndarray:
    """Round the whole cell if that is compact, else round the nucleus."""
    compact = body.sum() < 7 * nucleus.sum() and body.sum() * mpp**2 < np.pi * 15**2
    _, _, width, height = cv2.boundingRect((body if compact else nucleus).astype(np.uint8))
    return np.array([width, height]) + (0 if compact else 4)


def _eroded(mask: np.ndarray, steps: int) -> np.ndarray:
    return cv2.erode(mask.astype(np.uint8), _CROSS, iterations=steps) > 0


def _filled(mask: np.ndarray) -> np.ndarray:
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.drawContours(np.zeros(mask.shape, np.uint8), contours, -1, 1, -1) > 0
