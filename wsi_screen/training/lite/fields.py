"""Real and drawn images as training fields: labels, pseudo-labels and measured morphology."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from wsi_screen.networks.lite.network import LiteNetwork
from wsi_screen.slides.opening import open_slide
from wsi_screen.training.blobs import optical_density
from wsi_screen.training.datasets.images import LabelledImage
from wsi_screen.training.lite import morphology
from wsi_screen.training.lite.cells import Field, columns, new_cells, set_traits
from wsi_screen.training.lite.pseudo_labels import with_unlabelled
from wsi_screen.training.recipe import Source
from wsi_screen.training.synthetic import canvas
from wsi_screen.training.synthetic.scenes import draw_scene

_SLIDE_FIELD_UM = 192
_MEASURED_UNLABELLED_PER_FIELD = 40
_MEASURED_PER_SCENE = 8


def random_fields(source: Source, rng: np.random.Generator) -> Iterator[LabelledImage]:
    assert source.images is not None
    with open_slide(source.images, mpp=source.mpp) as slide:
        mpp, size = slide.pixel_size.x_um, np.array([slide.width_px, slide.height_px])
    side = round(_SLIDE_FIELD_UM / mpp)
    for left, top in rng.integers(0, np.maximum(size - side, 1), (source.fields, 2)).tolist():
        yield LabelledImage(source.images, np.empty((0, 4)), (), mpp, (left, top, left + side, top + side))


def real_field(
    image: LabelledImage, labels: np.ndarray, mpp: float, source: Source, teacher: LiteNetwork | None
) -> Field:
    """The labelled cells come first, in the image's order."""
    zoom = image.zoom_to(mpp)
    pixels = image.pixels(zoom)
    cells = new_cells(image.centres * zoom, (image.boxes[:, 2:] - image.boxes[:, :2]) * zoom, 1.0)
    cells["label"] = labels
    cells["presence"][list(image.crowd)] = np.nan
    density = np.pad(optical_density(pixels), [(morphology.REACH,) * 2] * 2 + [(0, 0)], mode="reflect")
    _measure(cells, np.arange(len(cells)), density, mpp, boxes_are_drawn=True)
    cells["size"][cells["size"].min(axis=1) == 0] = 10 / mpp  # a point whose nucleus could not be outlined
    if not source.complete:
        labelled, cells = len(cells), with_unlabelled(cells, pixels, mpp, source, teacher)
        sure = labelled + np.flatnonzero(cells["presence"][labelled:] == 1)
        _measure(cells, sure[:_MEASURED_UNLABELLED_PER_FIELD], density, mpp, boxes_are_drawn=False)
    return Field(pixels, cells)


def drawn_field(side: int, rng: np.random.Generator) -> Field:
    scene = draw_scene(side, rng)
    cells = new_cells(np.array([cell.centre for cell in scene.cells]), 0.0, 1.0)
    density = optical_density(scene.pixels)
    measured = set(rng.permutation(len(cells))[:_MEASURED_PER_SCENE].tolist())
    crowding = _neighbourhood(cells["centre"], canvas.MPP)[0]
    for index, cell in enumerate(scene.cells):
        cells["size"][index] = morphology.box_size(cell.nucleus, cell.body, canvas.MPP)
        (left, top), look = cell.corner, cell.look
        is_whole = 6 < min(cell.centre) <= max(cell.centre) < side - 6
        if index not in measured or cell.nucleus.sum() < 10 or not is_whole:
            continue
        rows, cols = (np.arange(start, start + len(cell.body)).clip(0, side - 1) for start in (top, left))
        traits = morphology.measure(density[np.ix_(rows, cols)], cell.nucleus, cell.body, canvas.MPP)
        if not look.cell_um:  # in a sheet, a cell has no outline of its own
            traits = {k: v for k, v in traits.items() if k not in ("cell_um", "nc_ratio", "eccentricity")}
        marks = ("nucleoli", "groove", "inclusion", "spindle", "polygonal")
        flags = {name: float(getattr(look, name) > 0) for name in marks}
        set_traits(cells, index, traits | flags | {"crowding": crowding[index], "red_cell": 0, "debris": 0})
    decoys = []
    for places, is_red in ((scene.red_cells[:5], 1), (scene.debris[:3], 0)):
        decoys.append(new_cells(np.array(places), 12.0, 0.0))
        decoys[-1]["traits"][:, columns("red_cell", "debris")] = is_red, 1 - is_red
    return Field(scene.pixels, np.concatenate([cells, *decoys]))


def _measure(
    cells: np.ndarray, chosen: np.ndarray, density: np.ndarray, mpp: float, *, boxes_are_drawn: bool
) -> None:
    crowding, nearest, room = _neighbourhood(cells["centre"], mpp)
    for index in chosen:
        left, top = np.round(cells["centre"][index]).astype(int).clip(0)
        patch = density[top : top + 2 * morphology.REACH, left : left + 2 * morphology.REACH]
        if patch.shape[:2] != (2 * morphology.REACH,) * 2:
            continue
        size = cells["size"][index]
        is_boxed = boxes_are_drawn and size.min() > 0
        masks = (
            morphology.outline_in_box(patch, size)
            if is_boxed
            else morphology.outline_at_point(patch, room[index])
        )
        if masks is None:
            continue
        traits = morphology.measure(patch, *masks, mpp)
        if not is_boxed:
            del traits["eccentricity"]  # the outline was grown evenly round the nucleus
            shares_a_cell = nearest[index] * mpp < 1.25 * traits["nucleus_um"] and traits["nc_ratio"] < 0.3
            traits["crowding"] = crowding[index]
            traits["multinucleated"] = float(shares_a_cell and boxes_are_drawn)
        if size.min() == 0:
            # Touching nuclei are outlined as one, and such boxes would suppress each other.
            cells["size"][index] = morphology.box_size(*masks, mpp).clip(max=max(1.7 * nearest[index], 14))
        set_traits(cells, index, traits | {"red_cell": 0, "debris": 0})


def _neighbourhood(centres: np.ndarray, mpp: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Neighbours within 18 µm, the distance to the nearest, and the room that the crowd leaves a cell."""
    distances = KDTree(centres).query(centres, k=8)[0][:, 1:]
    return (distances * mpp < 18).sum(axis=1), distances[:, 0], 0.6 * distances[:, 3]
