"""Stream crops of a table's rows through another encoder. Reading and the network overlap."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING

import numpy as np

from wsi_screen.errors import SlideError
from wsi_screen.slides.crops import Squares, read_crops, side_to_read
from wsi_screen.slides.slide import Slide
from wsi_screen.store.table import Table
from wsi_screen.threads import prefetch

if TYPE_CHECKING:
    from torch import Tensor

    from wsi_screen.networks.encoders.inference import Inference

VERSION = 1
"""Of how a row becomes a crop, and a crop an embedding. Embeddings of two versions are never compared."""

_SMALLEST_GROUP_UM, _GROUP_MARGIN = 56.0, 1.1
_PIXELS_PER_READ = 256 * 224**2


def squares_of(rows: Table, mpp: np.ndarray, crop_um: float | None) -> Squares:
    """With no `crop_um`, each square holds the whole of its row's box."""
    boxes = rows.box_px.astype(float)
    centres = np.column_stack([rows["x"], rows["y"]]).astype(float)
    if crop_um is None:
        longest_um = ((boxes[:, 2:] - boxes[:, :2]) * mpp).max(axis=1)
        centres = (boxes[:, :2] + boxes[:, 2:]) / 2
        sides_um = (_GROUP_MARGIN * longest_um).clip(min=_SMALLEST_GROUP_UM)
    else:
        sides_um = np.full(len(rows), crop_um)
    return Squares(centres, sides_um, rows["plane"])


def embed_chunks(
    slide: Slide,
    squares: Squares,
    was_readable: np.ndarray,
    chunks: Sequence[slice],
    inference: "Inference",
    readers: int,
    advance: Callable[[int], None],
) -> Generator[tuple[slice, np.ndarray], None, None]:
    """Each chunk of `squares` with its embeddings. `was_readable` tells where `run` met no damage."""
    side_px = side_to_read(slide, squares.side_um.max(), inference.encoder.preprocessing.side_px)
    step = max(inference.batch_size, min(256, _PIXELS_PER_READ // side_px**2))

    def read(rows: slice) -> "Tensor":
        crops, is_lost = read_crops(slide, squares[rows], side_px)
        if (is_lost & was_readable[rows]).any():  # they would be embedded as glass
            raise SlideError(
                f"{slide.path}: a part that was screened can no longer be decoded. Copy the slide again, and "
                "repeat the command."
            )
        return inference.staged(crops)

    parts = (slice(a, min(a + step, c.stop)) for c in chunks for a in range(c.start, c.stop, step))
    with closing(prefetch(read, parts, threads=readers, ahead=readers + 1)) as stream:
        for chunk in chunks:
            values = []
            for _ in range(chunk.start, chunk.stop, step):
                for batch in inference.batches(next(stream)):
                    values.append(batch)
                    advance(len(batch))
            yield chunk, np.concatenate(values)
