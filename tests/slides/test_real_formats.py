"""One real field in many layouts, judged by its pixels. These run when WSI_SCREEN_DATA is set."""

import json

import pytest

from tests.slides.writers import difference
from wsi_screen.errors import SlideError
from wsi_screen.slides.formats import Kind, identify
from wsi_screen.slides.opening import open_slide

REFERENCE_MPP = 0.2528
REFUSED = {"left-joints.bif": "BIF", "olympus/slide.vsi": "VSI", "header-only.kfb": "KFB"}


def field(slide, x=0, y=0):
    scale = REFERENCE_MPP / slide.pixel_size.x_um
    box = (x, y, x + 2048 * scale, y + 1536 * scale)
    return slide.read(box, (1024, 768), slide.reader.planes // 2)[0]


def test_each_awkward_file_shows_the_reference_field_or_is_refused_by_name(data):
    with open_slide(data / "formats/same-cells/reference.svs") as slide:
        reference = field(slide)
    for case in json.loads((data / "formats/awkward/expected.json").read_text())["files"]:
        path = data / "formats/awkward" / case["file"]
        if identify(path).kind is Kind.FOLDER:
            path = max(path.iterdir())
        if name := REFUSED.get(case["file"]):
            with pytest.raises(SlideError, match=f": .* {name} .*Convert"):
                open_slide(path, mpp=REFERENCE_MPP)
            continue
        with open_slide(path) as slide:
            for x, y in case.get("offsets_px", [(0, 0)]):
                assert difference(field(slide, x, y), reference) < 2, case["file"]
