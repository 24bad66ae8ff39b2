"""Blood as an aspirate has it: loose red cells, rouleaux, clots and ghosts. Each is a map of thickness."""

import cv2
import numpy as np

from wsi_screen.networks.morph.rays import MPP
from wsi_screen.training.augment import turning
from wsi_screen.training.morph.artefacts import noise
from wsi_screen.training.morph.sprites import Sprites, ovals


def clumps(
    taken: np.ndarray, diameter_px: float, sprites: Sprites, rng: np.random.Generator, apart: float = 0.2
) -> np.ndarray:
    """Single red cells, chains and heaps, wherever no cell has `taken` the place."""
    side, layer = len(taken), np.zeros_like(taken)
    is_real = bool(sprites.red_cells) and rng.random() < 0.6
    pool = (
        sprites.red_cells[rng.integers(len(sprites.red_cells))]
        if is_real
        else ovals(1.2, rim=0.2, grain=0.03)
    )
    count = int(side**2 / diameter_px**2 * rng.uniform(0.2, 0.95) ** 2)
    # A random walk, which now and then starts afresh, makes chains and heaps.
    starts = np.cumsum(rng.random(count) < rng.uniform(apart, 0.9) ** 1.7)
    turns = rng.normal(0, rng.uniform(0.6, 2), count).cumsum()
    steps = np.column_stack([np.cos(turns), np.sin(turns)]) * diameter_px * rng.uniform(0.45, 0.95)
    places = (rng.uniform(0, side, (count + 1, 2))[starts] + steps.cumsum(axis=0)) % side
    places = places[taken[tuple(places.astype(int).T[::-1])] < 0.5]
    # Only in a thin film has a red cell its pale middle. Elsewhere it is a plain disc, or a ball.
    pallor, overlap = rng.uniform(-0.5, 1.2), rng.uniform(0, 0.85) ** 2
    shades = rng.lognormal(0, rng.uniform(0.03, 0.22), len(places)).tolist()
    for place, size, shade in zip(
        places, diameter_px * rng.lognormal(0, 0.1, len(places)), shades, strict=True
    ):
        window, layers = pool[rng.integers(len(pool))].stamp(side, place, size, rng)
        cell = shade * (pallor * layers[..., 0] + (1 - pallor) * layers[..., 1])
        layer[window] = np.maximum(layer[window], cell) + overlap * np.minimum(layer[window], cell)
    if rng.random() < 0.5:  # in serum, neighbours flow together
        body = cv2.GaussianBlur(layer.clip(0, 1), (0, 0), rng.uniform(1.2, 3))
        layer = np.maximum(layer * (0.5 + 0.6 * body), ((body - 0.4) * 5).clip(0, 1))
    return layer


def films(side: int, count: int, sprites: Sprites, rng: np.random.Generator) -> np.ndarray:
    """Real blood films, laid on each other."""
    zoom, total = rng.uniform(0.85, 1.45), np.zeros((side, side), np.float32)
    for _ in range(count):
        film = sprites.films[rng.integers(len(sprites.films))]
        linear = turning(rng, zoom, 0.1)
        middle = np.array(film.shape[::-1]) * rng.uniform(0.4, 0.6, 2)
        matrix = np.column_stack([linear, side / 2 - linear @ middle])
        total += cv2.warpAffine(film, matrix, total.shape, borderMode=cv2.BORDER_REFLECT)
    return total


def ghosts(side: int, rng: np.random.Generator) -> np.ndarray:
    """Alcohol bursts packed red cells, and leaves a net of their walls, often several nets deep."""
    total, diameter_px = np.zeros((side, side), np.float32), rng.uniform(4.5, 9) / MPP
    for depth in range(rng.integers(1, 5)):
        is_clear = (rng.random((side, side), np.float32) > diameter_px**-2).view(np.uint8)
        owner = cv2.distanceTransformWithLabels(is_clear, cv2.DIST_L2, 3)[1].astype(np.float32)
        walls = cv2.morphologyEx(owner, cv2.MORPH_GRADIENT, np.ones((2, 2))).clip(0, 1)
        filled = rng.exponential(rng.uniform(0, 0.3), int(owner.max()) + 1).astype(np.float32)
        net = walls * (1 + 0.5 * noise(side, 3, rng)).clip(0) + filled[owner.astype(int)]
        total += cv2.GaussianBlur(net, (0, 0), rng.uniform(0.5, 0.9) + 0.5 * depth)
    return total * (1 + rng.uniform(0, 0.5) * noise(side, 24, rng)).clip(0)
