"""Pictures for a notebook: a slide with its cells drawn, crops as arrays, and a gallery."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from wsi_screen.api import shared
from wsi_screen.cohort.folders import SlideFolder
from wsi_screen.cohort.stores import list_stores
from wsi_screen.errors import UsageError, suggestion
from wsi_screen.geometry.boxes import centres
from wsi_screen.options import DEFAULT_OUT, PathLike
from wsi_screen.outputs.files import VOCABULARY_SUFFIX
from wsi_screen.outputs.report.pictures import square
from wsi_screen.query.embedded import slide_of
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.findings import find
from wsi_screen.query.scoring import Scorer
from wsi_screen.remote import as_path
from wsi_screen.store.table import Table
from wsi_screen.vocabulary.loading import from_yaml, load_vocabulary
from wsi_screen.vocabulary.schema import Vocabulary

_GAP_PX, _CAPTION_PX = 4, 16
_SMALLEST_DOT_PX, _SMALLEST_RING_PX = 1.5, 5


def thumbnail(
    slide: str,
    *,
    out: PathLike = DEFAULT_OUT,
    domain: str | None = None,
    vocab: PathLike | None = None,
    size_px: int = 1024,
) -> Image.Image:
    """The slide of this name in `out`, with a dot on each cell and a ring round each that is flagged.

    They have the colours of their classes, which are by default those that the slide was screened with.
    """
    stores = list_stores(shared.as_paths(out)).stores
    if slide not in stores:
        raise UsageError(f"{out}: it has no slide {slide!r}. {suggestion(slide, stores)}")
    encoded = EncodedSlide(stores[slide])
    vocabulary = (
        load_vocabulary(vocab, domain) if vocab or domain else _last_used(SlideFolder(as_path(out) / slide))
    )
    findings = find(encoded, Scorer(encoded.head, vocabulary))
    with slide_of(encoded) as opened:
        scale = size_px / max(opened.width_px, opened.height_px)
        size = max(1, round(opened.width_px * scale)), max(1, round(opened.height_px * scale))
        pixels, _ = opened.read((0, 0, opened.width_px, opened.height_px), size, opened.reader.planes // 2)
    draw = ImageDraw.Draw(picture := Image.fromarray(pixels))
    for index, cell_class in sorted(enumerate(findings.scorer.classes), key=lambda pair: pair[1].is_flagged):
        for box in findings.cells.box_px[findings.members(index)] * scale:
            middle, radius = tuple((box[:2] + box[2:]) / 2), (box[2:] - box[:2]).max() / 2
            if cell_class.is_flagged:
                draw.circle(
                    middle, max(_SMALLEST_RING_PX, 1.6 * radius), outline=cell_class.hex_color, width=2
                )
            else:
                draw.circle(middle, max(_SMALLEST_DOT_PX, 0.3 * radius), fill=cell_class.hex_color)
    return picture


def crops(cells: Any, *, out: PathLike = DEFAULT_OUT, size_um: float = 56, size_px: int = 128) -> np.ndarray:
    """[cells, size_px, size_px, RGB], in the order given.

    `cells` is a list of ids, a table with an `id` column, or what `search` returned. They may be cells,
    groups or patches, of any slides in `out`.
    """
    if not (size_um > 0 and size_px > 0):
        raise UsageError("A crop's size_um and size_px must be above 0.")
    ids = _ids(cells)
    pixels = np.empty((len(ids), size_px, size_px, 3), np.uint8)
    for encoded, places, rows in _located(ids, out):
        planes = encoded.planes_at(centres(rows.box_px))
        with slide_of(encoded) as slide:
            for place, middle, plane in zip(places, centres(rows.box_px), planes.tolist(), strict=True):
                pixels[place] = square(slide, encoded.mpp, middle, size_um, size_px, plane)
    return pixels


def gallery(
    cells: Any,
    *,
    out: PathLike = DEFAULT_OUT,
    captions: Any = None,
    columns: int = 8,
    size_um: float = 56,
    size_px: int = 128,
) -> Image.Image:
    """The `crops` side by side, each above its caption, or else its place in the list."""
    pictures = crops(cells, out=out, size_um=size_um, size_px=size_px)
    captions = list(range(len(pictures)) if captions is None else captions)
    if len(captions) != len(pictures) or columns < 1:
        raise UsageError(f"A gallery of {len(pictures)} needs as many captions, and at least one column.")
    width, height = size_px + _GAP_PX, size_px + _CAPTION_PX + _GAP_PX
    rows = max(1, -(-len(pictures) // columns))
    sheet = Image.new("RGB", (columns * width, rows * height), "white")
    for place, (picture, caption) in enumerate(zip(pictures, captions, strict=True)):
        card = Image.new("RGB", (size_px, height), "white")  # which cuts a long caption short
        card.paste(Image.fromarray(picture))
        ImageDraw.Draw(card).text((1, size_px + 1), str(caption), fill="black", font_size=_CAPTION_PX - 4)
        sheet.paste(card, (place % columns * width, place // columns * height))
    return sheet


def _last_used(folder: SlideFolder) -> Vocabulary:
    name = folder.record.last_run or next(iter(folder.summaries), None)
    if not name or not (path := folder.path / f"{name}{VOCABULARY_SUFFIX}").exists():
        raise UsageError(f"{folder.path}: it has no results to take the classes from. Give domain or vocab.")
    return from_yaml(path.read_text("utf-8"), name)


def _ids(cells: Any) -> list[str]:
    if isinstance(cells, str):
        return [cells]
    cells = cells["id"] if hasattr(cells, "columns") else getattr(cells, "matches", cells)
    return [str(getattr(cell, "id", cell)) for cell in cells]


def _located(ids: list[str], out: PathLike) -> Iterator[tuple[EncodedSlide, np.ndarray, Table]]:
    """For each table of each slide: the places among `ids` of some of its rows, and those rows."""
    waiting = dict(enumerate(ids))
    for store in list_stores(shared.as_paths(out)).stores.values():
        if not waiting:
            return
        encoded = EncodedSlide(store)
        tables = {place: encoded.table_of(text) for place, text in waiting.items()}
        for name in (name for name in set(tables.values()) if name and encoded.has(name)):
            places = np.array([place for place, table in tables.items() if table == name])
            rows = encoded.rows_of(encoded.rows(name), [ids[place] for place in places])
            yield encoded, places[rows >= 0], encoded.rows(name)[rows[rows >= 0]]
            for place in places[rows >= 0].tolist():
                del waiting[place]
    if waiting:
        raise UsageError(
            f"{out}: no cell, group or patch here has the id {next(iter(waiting.values()))!r}. Check `out`."
        )
