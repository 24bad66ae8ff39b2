import cv2
import numpy as np
import pytest
import shapely

import wsi_screen
from tests.support import write_slide
from wsi_screen.query.coverage import BLURRED_ABOVE_UM, coverage_of
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.slides.quality import edge_width_px


def test_blurred_thick_and_foreign_areas_are_not_screened_and_each_has_its_place(tmp_path, specimen):
    pixels = specimen[0].copy()
    pixels[:, 900:] = cv2.GaussianBlur(pixels, (0, 0), 3)[:, 900:]
    cv2.circle(pixels, (250, 250), 150, (20, 15, 110), cv2.FILLED)
    pixels[600:, :800] = 12
    slide = write_slide(tmp_path / "case.svs", pixels)
    [result] = wsi_screen.run(slide, domain="cervical", model="lite", out=tmp_path, report=False)
    coverage = coverage_of(EncodedSlide(result.folder / "features.zarr"))

    area, places = coverage.area_mm2, {area.cause: area.shape_px for area in coverage.unscreened}
    assert area["thick"] == pytest.approx(np.pi * 0.075**2, rel=0.1)
    assert area["not_specimen"] == pytest.approx(0.1 * 0.4, rel=0.1)
    assert sum(area.values()) == pytest.approx(2 * area["slide"], abs=1e-5)
    for cause, point in {"thick": (250, 250), "not_specimen": (400, 700), "blurred": (1100, 400)}.items():
        assert [name for name, shape in places.items() if shape.contains(shapely.Point(point))] == [cause]
    assert len([warning for warning in result.summary["warnings"] if "not screened" in warning]) == 3


def test_a_sharp_seam_does_not_hide_a_blurred_specimen(specimen):
    sharp = cv2.resize(specimen[0][..., 1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    blurred = cv2.GaussianBlur(sharp, (0, 0), 1.5)
    blurred[:, 300:320] = 255
    assert edge_width_px([sharp]) < BLURRED_ABOVE_UM < edge_width_px([blurred])
