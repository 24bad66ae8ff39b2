"""Colour, bit depth and fill."""

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile

from tests.slides.writers import (
    PER_CM,
    TILE,
    difference,
    read_all,
    set_tag,
    stack_of,
    to_ycbcr,
    write_czi,
    write_ome,
    write_ome_zarr,
    write_page,
)
from tests.support import write_slide
from wsi_screen.errors import SlideError
from wsi_screen.slides.fill import without_black_fill
from wsi_screen.slides.opening import open_slide
from wsi_screen.slides.readers.base import GLASS

BLUE, GREEN, RED = 65535, 16711935, -16776961


def as_imagej(path, channels):
    tables = [np.outer(np.eye(3)[primary], np.arange(256)).astype(np.uint8) for primary in (2, 0, 1)]
    metadata = {"axes": "CYX", "unit": "um", "LUTs": tables}
    tifffile.imwrite(path, channels, imagej=True, resolution=(2, 2), metadata=metadata)


CHANNELS = {
    "named.ome.tif": lambda path, c: write_ome(path, c, "CYX", Channel={"Name": ["TL blue", "R", "Green"]}),
    "coloured.ome.tif": lambda path, c: write_ome(path, c, "CYX", Channel={"Color": [BLUE, RED, GREEN]}),
    "filters.ome.tif": lambda path, c: write_ome(
        path, c, "CYX", Channel={"EmissionWavelength": [470, 630, 530]}
    ),
    "imagej.tif": as_imagej,
    "a.zarr": lambda path, c: write_ome_zarr(path, [c.transpose(1, 2, 0)], channels="BRG"),
}


@pytest.mark.parametrize("name", CHANNELS)
def test_channels_are_ordered_by_name_colour_or_wavelength(tmp_path, pixels, name):
    CHANNELS[name](tmp_path / name, pixels.transpose(2, 0, 1)[[2, 0, 1]])
    assert (read_all(tmp_path / name)[0] == pixels).all()


@pytest.mark.parametrize("planes", [1, 3])
@pytest.mark.parametrize(("code", "store"), [(33003, to_ycbcr), (33003, np.asarray), (33005, np.asarray)])
def test_jpeg_2000_has_true_colours_in_one_plane_or_many(tmp_path, pixels, planes, code, store):
    stack = stack_of(pixels[:256, :256])[:planes]
    with tifffile.TiffWriter(tmp_path / "a.svs") as tiff:
        for number, plane in enumerate(stack):
            write_page(
                tiff,
                store(plane),
                encode=lambda tile: imagecodecs.jpeg2k_encode(tile, codecformat="j2k", mct=False),
                description="Aperio Image Library v12\n|MPP = 0.5",
            )
            if number == 0:
                tiff.write(plane[::16, ::16], metadata=None)
    set_tag(tmp_path / "a.svs", "Compression", code)
    assert difference(read_all(tmp_path / "a.svs", plane=planes - 1)[0], stack[-1]) < 1


@pytest.mark.parametrize("fast", [True, False])
@pytest.mark.parametrize(("stored", "tag"), [("ycbcr", 2), ("rgb", 6)])
def test_a_wrong_photometric_tag_is_seen_through(tmp_path, pixels, stored, tag, fast):
    path = write_slide(tmp_path / "a.svs", pixels, compressionargs={"level": 92, "outcolorspace": stored})
    set_tag(path, "PhotometricInterpretation", tag)
    assert difference(read_all(path, fast=fast)[0], pixels) < 1.5


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize("fill", [0, 65535])
def test_bit_depth_is_not_misled_by_hot_pixels_or_fill(tmp_path, pixels, bits, fill):
    deep = np.full((1400, 1400, 3), fill, np.uint16)
    deep[:200, 300:500] = pixels[:200, :200].astype(np.uint16) << (bits - 8)
    deep[100, 400], deep[110, 410] = 65535, 40000
    found, _ = read_all(write_ome(tmp_path / "a.ome.tif", deep))
    assert difference(found[4:196, 304:496], pixels[4:196, 4:196]) < 0.05


def test_a_czi_of_twelve_bits_has_glass_between_its_scenes(tmp_path, pixels):
    pytest.importorskip("pylibCZIrw")
    deep = pixels.astype(np.uint16) << 4
    found, _ = read_all(write_czi(tmp_path / "a.czi", [([deep], (0, 0)), ([deep], (900, 0))]))
    assert (found[:, 900:] == pixels).all() and (found[:, 768:900] == GLASS).all()


@pytest.mark.parametrize("corner", [(0, 0), (555, 1003), (1748, 1748)])
@pytest.mark.parametrize("compression", [None, "jpeg"])
def test_black_fill_anywhere_is_glass(tmp_path, pixels, corner, compression):
    (x, y), canvas = corner, np.zeros((2048, 2048, 3), np.uint8)
    canvas[y : y + 300, x : x + 300] = pixels[:300, :300]
    tifffile.imwrite(tmp_path / "a.tif", canvas, tile=(TILE, TILE), compression=compression, **PER_CM)
    found = read_all(tmp_path / "a.tif")[0].copy()
    assert difference(found[y + 8 : y + 292, x + 8 : x + 292], pixels[8:292, 8:292]) < 1.5
    found[y : y + 300, x : x + 300] = GLASS
    assert (found == GLASS).all()


def test_one_missing_frame_is_fill_but_no_black_nucleus_is(pixels):
    field = pixels.copy()
    for centre, radius in [
        ((100, 100), 14),
        ((300, 100), 60),
        ((0, 300), 40),
        ((767, 0), 50),
        ((392, 350), 10),
    ]:
        cv2.circle(field, centre, radius, (0, 0, 0), -1)
    framed = field.copy()
    framed[280:408, 400:528] = 0
    found = without_black_fill(framed, 0.5)
    assert (found[280:408, 400:528] == GLASS).all()
    found[278:410, 398:530] = field[278:410, 398:530]
    assert (found == field).all()


@pytest.mark.parametrize("fill", [0, 255])
def test_fill_does_not_pass_fluorescence_for_brightfield(tmp_path, pixels, fill):
    canvas = np.full((1024, 1024, 3), fill, np.uint8)
    canvas[100:612, 100:868] = (255 - pixels) // (16, 8, 1)
    tifffile.imwrite(tmp_path / "a.tif", canvas, tile=(TILE, TILE), compression="zlib", **PER_CM)
    with pytest.raises(SlideError, match="fluorescence"):
        open_slide(tmp_path / "a.tif")
