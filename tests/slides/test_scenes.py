"""Everything scanned is screened or named, and nothing else is ever read."""

import sys

import numpy as np
import pytest
import tifffile
import zarr
from PIL import Image

from tests.slides.writers import (
    OME_SIZE,
    PER_CM,
    TILE,
    difference,
    read_all,
    shrunk,
    stack_of,
    tiles_of,
    write_czi,
    write_dicom,
    write_ome,
    write_ome_zarr,
    write_page,
    write_scn,
)
from wsi_screen.errors import SlideError
from wsi_screen.slides.opening import open_slide
from wsi_screen.slides.readers.base import GLASS

LABEL = np.full((600, 900, 3), (200, 0, 200), np.uint8)


def holds(found, pixels, x, y, within=0.5):
    return difference(found[y : y + pixels.shape[0], x : x + pixels.shape[1]], pixels) < within


def ome_images(path, images):
    with tifffile.TiffWriter(path, ome=True) as tiff:
        for pixels, metadata in images:
            tiff.write(pixels, tile=(TILE, TILE), metadata=metadata)


def as_ome(path, first, second):
    ome_images(path, [(LABEL, {"Name": "a.vsi - label"}), (first, OME_SIZE), (second, OME_SIZE)])


def as_pages(path, first, second):
    with tifffile.TiffWriter(path) as tiff:
        for pixels in (first, second):
            write_page(tiff, pixels, **PER_CM)
        write_page(tiff, LABEL, description="Label Image", **PER_CM)


def as_zarr(path, first, second):
    zarr.open_group(path, mode="w", zarr_format=2).attrs["bioformats2raw.layout"] = 3
    for number, (pixels, name) in enumerate([(first, None), (second, None), (LABEL, "macro image")]):
        write_ome_zarr(path / str(number), [pixels], name=name)


def as_dicom(path, first, second):
    write_dicom(path, [first], InstanceNumber=1)
    write_dicom(path.with_name("b.dcm"), [second], InstanceNumber=2)
    write_dicom(path.with_name("c.dcm"), [LABEL], ImageType=["ORIGINAL", "PRIMARY", "LABEL", "NONE"])


def as_czi(path, first, second):
    pytest.importorskip("pylibCZIrw")
    write_czi(path, [([first], (0, 0)), ([second], (0, 0))])


CONTAINERS = {"a.ome.tif": as_ome, "a.tif": as_pages, "a.zarr": as_zarr, "a.dcm": as_dicom, "a.czi": as_czi}


@pytest.mark.parametrize("size", [(512, 768), (300, 500)])
@pytest.mark.parametrize("name", CONTAINERS)
def test_scenes_without_places_lie_side_by_side_and_the_label_is_not_among_them(
    tmp_path, pixels, other, name, size
):
    second = np.ascontiguousarray(other[: size[0], : size[1]])
    CONTAINERS[name](tmp_path / name, pixels, second)
    found, slide = read_all(tmp_path / name)
    assert (slide.width_px, slide.height_px, slide.reader.planes) == (1024 + size[1], 512, 1)
    assert holds(found, pixels, 0, 0) and holds(found, second, 1024, 0)
    [warning] = slide.warnings
    assert "x = 0, 1024 px" in warning


@pytest.mark.parametrize("name", ["a.scn", "a.dcm", "a.czi"])
@pytest.mark.parametrize("shrink", [1, 4])
def test_regions_lie_where_they_were_scanned(tmp_path, pixels, other, name, shrink):
    second = np.ascontiguousarray(other[:, :700])
    if name == "a.scn":  # the smallest levels round differently, which OpenSlide rejects
        write_scn(tmp_path / name, [([pixels], (300, 200), 500), ([second], (1200, 800), 500)])
    elif name == "a.dcm":
        for stem, image, origin in (("a", pixels, (300, 200, 0)), ("b", second, (1200, 800, 0))):
            write_dicom(tmp_path / f"{stem}.dcm", [image], origin=origin)
            write_dicom(tmp_path / f"{stem}4.dcm", [shrunk(image, 4)], 2, origin=origin)
    else:
        pytest.importorskip("pylibCZIrw")
        write_czi(tmp_path / name, [([pixels], (-300, 200)), ([second], (600, 800))])
    found, slide = read_all(tmp_path / name, shrink)
    assert (slide.width_px, slide.height_px, slide.warnings) == (1600, 1112, [])
    assert slide.reader.bounds_offset_px == ((300, 200) if name == "a.scn" else (0, 0))
    assert holds(found, shrunk(pixels, shrink), 0, 0)
    assert holds(found, shrunk(second, shrink), 900 // shrink, 600 // shrink)
    assert (found[: 500 // shrink, 800 // shrink :] == GLASS).all()


def test_a_region_scanned_at_another_magnification_is_brought_to_scale(tmp_path, pixels, other):
    path = write_scn(tmp_path / "a.scn", [([shrunk(other, 2)], (0, 600), 1000), ([pixels], (0, 0), 500)])
    found, slide = read_all(path, 2)
    assert slide.pixel_size.x_um == 0.5
    assert holds(found, shrunk(pixels, 2), 0, 0) and holds(found, shrunk(other, 2), 0, 300)


def test_a_pyramid_saved_as_separate_images_is_screened_once(tmp_path, pixels):
    ome_images(tmp_path / "a.ome.tif", [(shrunk(pixels, factor), OME_SIZE) for factor in (1, 2, 8)])
    found, slide = read_all(tmp_path / "a.ome.tif")
    assert (found == pixels).all() and not slide.warnings


def test_what_may_be_a_label_or_repeats_the_field_is_named_and_not_read(tmp_path, pixels):
    ome_images(tmp_path / "a.ome.tif", [(pixels, OME_SIZE), (LABEL[:300, :300], {})])
    write_ome(tmp_path / "t.ome.tif", np.stack([pixels] * 2), "TYXS")
    for name, named in {"a.ome.tif": "300 x 300 px", "t.ome.tif": "2 time points"}.items():
        found, slide = read_all(tmp_path / name)
        assert (found == pixels).all()
        assert named in slide.warnings[0] and "not screened" in slide.warnings[0]


def test_a_file_of_previews_is_not_a_slide(tmp_path, pixels):
    ome_images(tmp_path / "a.ome.tif", [(pixels, OME_SIZE | {"Name": "overview"})])
    write_dicom(tmp_path / "a.dcm", [pixels], ImageType=["DERIVED", "PRIMARY", "THUMBNAIL", "RESAMPLED"])
    for path in tmp_path.iterdir():
        with pytest.raises(SlideError, match="no scan"):
            open_slide(path)


def as_aperio_stack(path, planes, reduced):
    with tifffile.TiffWriter(path) as tiff:
        for number, plane in enumerate([*planes, *(shrunk(plane, 2) for plane in reduced)]):
            write_page(tiff, plane, description="Aperio Image Library v12\n|MPP = 0.5")
            if number == 0:
                tiff.write(plane[::16, ::16], metadata=None)


def as_argos(path, planes):
    xml = "<Argos.Scan.Metadata><MinZ>-1</MinZ><MaxZ>1</MaxZ></Argos.Scan.Metadata>"
    margin = [(x, y) for x, y in tiles_of(np.zeros((768, 1024, 3))) if x < 256 or y < 256]
    with tifffile.TiffWriter(path, bigtiff=True) as tiff:
        for plane in np.pad(planes, [(0, 0), (256, 0), (256, 0), (0, 0)]):
            write_page(tiff, plane, margin, extratags=[(65000, "s", 0, xml, True)], **PER_CM)
            write_page(tiff, shrunk(plane, 2), [(0, 0)], **PER_CM)
        for size in (100, 200):
            tiff.write(LABEL[:size, :size], metadata=None)


STACKS = {
    "pages.tif": lambda path, s: tifffile.imwrite(path, s, photometric="rgb", metadata=None, **PER_CM),
    "volume.tif": lambda path, s: tifffile.imwrite(
        path, s, photometric="rgb", volumetric=True, tile=(2, TILE, TILE), compression="zlib", **PER_CM
    ),
    "czyx.ome.tif": lambda path, s: write_ome(path, s.transpose(3, 0, 1, 2), "CZYX"),
    "zcyx.ome.tif": lambda path, s: write_ome(path, s.transpose(0, 3, 1, 2), "ZCYX"),
    "a.svs": lambda path, s: as_aperio_stack(path, s, s),
    "one reduced plane.svs": lambda path, s: as_aperio_stack(path, s, s[:1]),
    "a.scn": lambda path, s: write_scn(path, [(s, (300, 200), 500)]),
    "a.avs": as_argos,
    "a.zarr": write_ome_zarr,
    "a.czi": lambda path, s: pytest.importorskip("pylibCZIrw") and write_czi(path, [(s, (5, 5))]),
}


@pytest.mark.parametrize("name", STACKS)
def test_every_focal_plane_is_read_in_its_order(tmp_path, pixels, name):
    stack = stack_of(pixels)
    STACKS[name](tmp_path / name, stack)
    with open_slide(tmp_path / name) as slide:
        assert (slide.reader.planes, slide.warnings) == (3, [])
        assert slide.reader.bounds_offset_px == {"a.scn": (300, 200), "a.avs": (256, 256)}.get(name, (0, 0))
        for plane, expected in enumerate(stack):
            assert difference(slide.read((0, 0, 768, 512), (384, 256), plane)[0], shrunk(expected, 2)) < 0.2


def test_without_its_extra_a_czi_stack_is_refused_with_the_remedy(tmp_path, pixels, monkeypatch):
    STACKS["a.czi"](tmp_path / "a.czi", stack_of(pixels))
    monkeypatch.setitem(sys.modules, "wsi_screen.slides.readers.czi_reader", None)
    with pytest.raises(SlideError, match=r"CZI.*\[czi\]"):
        open_slide(tmp_path / "a.czi")


def test_a_second_image_in_one_zarr_group_is_screened(tmp_path, pixels, other):
    group = zarr.open_group(path := write_ome_zarr(tmp_path / "a.zarr", [pixels]))
    group.create_array("other", data=other.transpose(2, 0, 1)[None, :, None])
    [first] = group.attrs["multiscales"]
    second = first | {"datasets": [first["datasets"][0] | {"path": "other"}]}
    group.attrs["multiscales"] = [first, second, first]
    found, _ = read_all(path)
    assert np.array_equal(found[:, :768], pixels) and np.array_equal(found[:, 1024:], other)


def test_further_frames_of_a_picture_are_named(tmp_path, pixels, other):
    Image.fromarray(pixels).save(tmp_path / "a.png", save_all=True, append_images=[Image.fromarray(other)])
    found, slide = read_all(tmp_path / "a.png", mpp=0.5)
    assert np.array_equal(found, pixels) and "2 frames" in slide.warnings[0]
