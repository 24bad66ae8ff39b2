"""Geometry comes from what the pixels show, and no lower level hides what full resolution has."""

import numpy as np
import pytest
import tifffile

from tests.slides.writers import (
    PER_CM,
    TILE,
    difference,
    padded,
    read_all,
    shrunk,
    tiles_of,
    write_ome_zarr,
    write_page,
    write_scn,
)
from tests.support import write_slide
from wsi_screen.errors import SlideError
from wsi_screen.slides.opening import open_slide
from wsi_screen.slides.readers.base import GLASS

KINDS = {
    "a.svs": ({"description": "Aperio Image Library v12\n|MPP = 0.5"},) * 2,
    "a.tif": (PER_CM, {"subfiletype": 1}),
    "a.ome.tif": (PER_CM | {"subifds": 1, "metadata": {}}, {"subfiletype": 1}),
}


def write_pyramid(path, full, half, *, full_without=(), half_without=()):
    with tifffile.TiffWriter(path) as tiff:
        write_page(tiff, full, full_without, **KINDS[path.name][0])
        if path.suffix == ".svs":
            tiff.write(full[::16, ::16], metadata=None)
        write_page(tiff, half, half_without, **KINDS[path.name][1])
    return path


def painted_over(half):
    half[128:, 128:256] = 240
    return half


FLAWS = {
    "padded": lambda half: {"half": padded(half, 320)},
    "tile missing": lambda half: {"half": half, "half_without": [(128, 128)]},
    "tile painted over": lambda half: {"half": painted_over(half)},
    "shifted": lambda half: {"half": np.roll(half, 9, axis=1)},
    "upside down": lambda half: {"half": half[::-1]},
}


@pytest.mark.parametrize("flaw", FLAWS)
@pytest.mark.parametrize("name", KINDS)
def test_a_flawed_level_changes_nothing(tmp_path, pixels, name, flaw):
    path = write_pyramid(tmp_path / name, pixels, **FLAWS[flaw](shrunk(pixels, 2)))
    assert (read_all(path, 2)[0] == shrunk(pixels, 2)).all()


@pytest.mark.parametrize("name", KINDS)
def test_a_sound_level_is_used_though_it_is_sharpened(tmp_path, pixels, name):
    half = pixels[::2, ::2]
    found, slide = read_all(write_pyramid(tmp_path / name, pixels, half), 2)
    assert (found == half).all() and not slide.warnings


def test_a_chunk_missing_from_a_lower_zarr_level_is_not_taken_for_fill(tmp_path, pixels):
    for chunk in write_ome_zarr(tmp_path / "a.zarr", [pixels]).glob("1/0.?.0.1.1"):
        chunk.unlink()
    found, slide = read_all(tmp_path / "a.zarr", 2)
    assert (found == shrunk(pixels, 2)).all() and len(slide.reader.levels) == 1


def test_damage_to_a_lower_level_is_made_good_from_full_resolution(tmp_path, pixels):
    path = write_slide(tmp_path / "a.svs", pixels, levels=(1, 2))
    with tifffile.TiffFile(path) as tiff, path.open("r+b") as file:
        file.seek(tiff.pages[2].dataoffsets[0])
        file.write(bytes(500))
    with open_slide(path) as slide:
        found, lost = slide.read((0, 0, 768, 512), (384, 256))
    assert difference(found, shrunk(pixels, 2)) < 1.5 and not lost


def test_a_tile_that_only_a_lower_level_has_is_reported_as_lost(tmp_path, pixels):
    path = write_pyramid(tmp_path / "a.svs", pixels, shrunk(pixels, 2), full_without=[(256, 256)])
    with open_slide(path) as slide:
        assert slide.read((0, 0, 768, 512), (768, 512))[1] == [(256, 256, 512, 512)]


def test_a_sparse_scan_keeps_the_frame_of_the_whole_image(tmp_path, pixels):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        write_page(tiff, pixels, [(x, y) for x, y in tiles_of(pixels) if x < 256 or y < 128], **PER_CM)
    found, slide = read_all(tmp_path / "a.tif")
    assert slide.reader.bounds_offset_px == (0, 0)
    assert (found[128:, 256:] == pixels[128:, 256:]).all() and (found[:128] == GLASS).all()
    with open_slide(tmp_path / "a.tif").in_frame((256, 128), (512, 384)) as cropped:
        assert (cropped.read((0, 0, 512, 384), (512, 384))[0] == pixels[128:, 256:]).all()


def test_coordinates_start_at_the_bounds_that_a_scanner_states(tmp_path, pixels):
    found, slide = read_all(write_scn(tmp_path / "a.scn", [([pixels], (300, 200), 500)]))
    assert (slide.reader.name, slide.reader.bounds_offset_px) == ("openslide", (300, 200))
    assert difference(found, pixels) < 0.5


@pytest.mark.parametrize("orientation", [2, 3, 4, 6])
def test_an_orientation_tag_moves_no_tile(tmp_path, pixels, orientation):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        write_page(tiff, pixels, extratags=[(274, "H", 1, orientation, True)], **PER_CM)
    found, slide = read_all(tmp_path / "a.tif")
    assert (found == pixels).all() and "orientation" in slide.warnings[0]


def test_overlapping_frames_are_never_screened_unjoined(tmp_path, pixels):
    scan = b'<Metadata><iScan Magnification="20" ScanRes="0.5"/></Metadata>'
    joints = (
        b'<EncodeInfo Ver="2"><SlideStitchInfo><ImageInfo AOIScanned="1" NumRows="4" NumCols="6" Width="128" '
        b'Height="128" Pos-X="0" Pos-Y="0"><TileJointInfo Direction="LEFT" Tile1="1" Tile2="2" OverlapX="16" '
        b'OverlapY="0"/></ImageInfo></SlideStitchInfo></EncodeInfo>'
    )
    with tifffile.TiffWriter(tmp_path / "a.bif", bigtiff=True) as tiff:
        for description, xml in (("Label_Image", scan), ("level=0 mag=20 quality=90", joints)):
            tags = [(700, "B", len(xml), xml, True)]
            tiff.write(pixels, tile=(TILE, TILE), description=description, metadata=None, extratags=tags)
    with pytest.raises(SlideError, match=r"overlapping frames of this Ventana BIF.*bioformats2raw"):
        open_slide(tmp_path / "a.bif", mpp=0.5)
