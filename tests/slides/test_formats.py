import os
import struct

import cv2
import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms

from tests.slides.writers import PER_CM, difference, read_all, set_tag, write_dicom, write_ome, write_ome_zarr
from tests.support import write_slide, zero_tiles
from wsi_screen.errors import SlideError, UsageError
from wsi_screen.slides.formats import Kind, identify
from wsi_screen.slides.opening import open_slide
from wsi_screen.slides.readers import base, camera_reader
from wsi_screen.slides.readers.base import GLASS

NANOMETRES = {
    "PhysicalSizeX": 500,
    "PhysicalSizeXUnit": "nm",
    "PhysicalSizeY": 500,
    "PhysicalSizeYUnit": "nm",
}
WRITERS = {
    "aperio.svs": write_slide,
    "decimal comma.svs": lambda path, p: write_slide(path, p, "0,5"),
    "rgb jpeg.svs": lambda path, p: write_slide(
        path, p, compressionargs={"level": 92, "outcolorspace": "rgb"}
    ),
    "tiled.tif": lambda path, p: tifffile.imwrite(path, p, tile=(128, 128), compression="zlib", **PER_CM),
    "strips in inches.tif": lambda path, p: tifffile.imwrite(path, p, resolution=(50800, 50800)),
    "planar.tif": lambda path, p: tifffile.imwrite(path, p.transpose(2, 0, 1), photometric="rgb", **PER_CM),
    "twelve bits.tif": lambda path, p: tifffile.imwrite(
        path, p.astype(np.uint16) << 4, photometric="rgb", **PER_CM
    ),
    "imagej.tif": lambda path, p: tifffile.imwrite(
        path, p, imagej=True, resolution=(2, 2), metadata={"unit": "um"}
    ),
    "nanometres.ome.tif": lambda path, p: write_ome(path, p, **NANOMETRES),
    "strips.tif": lambda path, p: tifffile.imwrite(path, p, rowsperstrip=40, compression="lzw", **PER_CM),
    "big-endian.tif": lambda path, p: tifffile.imwrite(
        path, p.astype(np.uint16) * 257, photometric="rgb", byteorder=">", **PER_CM
    ),
    "slide.dcm": lambda path, p: write_dicom(path, [p]),
    "0.4.ome.zarr": lambda path, p: write_ome_zarr(path, [p]),
    "0.5.ome.zarr": lambda path, p: write_ome_zarr(path, [p], version=0.5, shards=(1, 3, 1, 256, 256)),
    os.fsdecode(b"caf\xe9.svs"): write_slide,
    os.fsdecode(b"caf\xe9.dcm"): lambda path, p: write_dicom(path, [p]),
    "größe 切片.svs": write_slide,
}


@pytest.mark.parametrize("name", WRITERS, ids=ascii)
def test_each_format_gives_the_same_pixels_and_scale(tmp_path, pixels, name):
    WRITERS[name](tmp_path / name, pixels)
    for shrink in (1, 2):
        found, slide = read_all(tmp_path / name, shrink)
        assert (
            difference(
                found, cv2.resize(pixels, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
            )
            < 1.5
        )
    assert (slide.pixel_size.x_um, slide.pixel_size.y_um) == pytest.approx((0.5, 0.5))


@pytest.mark.parametrize("colour", ["ycbcr", "rgb"])
@pytest.mark.parametrize("shrink", [1, 2, 4, 8])
def test_the_fast_path_agrees_with_openslide(tmp_path, pixels, shrink, colour):
    path = write_slide(tmp_path / "a.svs", pixels, compressionargs={"level": 92, "outcolorspace": colour})
    (fast, slide), (plain, reference) = read_all(path, shrink), read_all(path, shrink, fast=False)
    assert (slide.reader.name, reference.reader.name) == ("openslide with direct JPEG", "openslide")
    assert difference(fast, plain) < 1.5


@pytest.mark.parametrize("name", ["field.png", "field.JPG", "print.tif", "absurd.svs"])
def test_a_missing_or_absurd_pixel_size_is_never_guessed(tmp_path, pixels, name):
    if name.endswith(".svs"):
        write_slide(tmp_path / name, pixels, "0")
    else:
        Image.fromarray(pixels).save(tmp_path / name, dpi=(300, 300))
    with pytest.raises(SlideError, match="--mpp"):
        open_slide(tmp_path / name)
    with pytest.raises(UsageError, match="micrometres per pixel"):
        open_slide(tmp_path / name, mpp=40)
    assert difference(read_all(tmp_path / name, mpp=0.5)[0], pixels) < 2


def test_transparent_and_unscanned_areas_are_glass(tmp_path, pixels):
    rgba = np.dstack([pixels, np.full(pixels.shape[:2], 255, np.uint8)])
    rgba[:256, 256:] = 0
    tifffile.imwrite(tmp_path / "alpha.tif", rgba, tile=(128, 128), extrasamples=["unassalpha"], **PER_CM)
    Image.fromarray(rgba).save(tmp_path / "alpha.png")
    for name, options in {"gaps.tif": {}, "gaps.ome.tif": {"ome": True}}.items():
        tiles = (
            pixels[y : y + 256, x : x + 256] if x == 0 or y else None for y in (0, 256) for x in (0, 256, 512)
        )
        tifffile.imwrite(
            tmp_path / name,
            tiles,
            shape=pixels.shape,
            dtype="u1",
            tile=(256, 256),
            compression="zlib",
            **options,
        )
    for path in sorted(tmp_path.iterdir()):
        found = read_all(path, mpp=0.5)[0]
        assert (found[:256, 256:] == GLASS).all(), path.name
        assert (found[256:] == pixels[256:]).all(), path.name


def test_an_icc_profile_is_applied_unless_switched_off(tmp_path, pixels):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"temp").replace(b"bXYZ", b"rXYZ").replace(b"temp", b"bXYZ")
    path = write_slide(tmp_path / "a.svs", pixels, iccprofile=swapped)
    assert difference(read_all(path)[0], pixels[..., ::-1]) < 1.5
    assert difference(read_all(path, icc=False)[0], pixels) < 1.5


def test_tiffs_are_read_where_tifffiles_zarr_store_is_broken(tmp_path, pixels, monkeypatch):
    """As it is with some pairs of versions of the two."""
    monkeypatch.delattr(tifffile.TiffPageSeries, "aszarr")
    for name in ("nanometres.ome.tif", "planar.tif", "strips.tif"):
        WRITERS[name](tmp_path / name, pixels)
        assert (read_all(tmp_path / name)[0] == pixels).all()


def test_a_picture_is_read_past_pillows_limit_and_refused_past_ours(tmp_path, pixels, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)
    for name in ("a.png", "a.jpg", "a.bmp"):
        Image.fromarray(pixels).save(tmp_path / name)
        assert difference(read_all(tmp_path / name, mpp=0.5)[0], pixels) < 2
    monkeypatch.setattr(camera_reader, "MAX_MEGAPIXELS", 0.1)
    with pytest.raises(SlideError, match=r"limit of 0\.1 megapixels.*vips"):
        open_slide(tmp_path / "a.png", mpp=0.5)


def test_a_png_of_twelve_bits_is_not_dark(tmp_path, pixels):
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(pixels.astype(np.uint16) << 4))
    assert (read_all(tmp_path / "a.png", mpp=0.5)[0] == pixels).all()


def test_a_wide_view_is_read_in_pieces(tmp_path, pixels, monkeypatch):
    monkeypatch.setattr(base, "_MAX_PIXELS_PER_READ", 200**2)
    with open_slide(write_ome(tmp_path / "a.ome.tif", pixels)) as slide:
        read, areas = slide.reader.read, []
        slide.reader.read = lambda level, w, plane: (
            areas.append((w[2] - w[0]) * (w[3] - w[1])) or read(level, w, plane)
        )
        found, _ = slide.read((0, 0, 768, 512), (96, 64))
    assert max(areas) <= 200**2
    assert (found == cv2.resize(pixels, (96, 64), interpolation=cv2.INTER_AREA)).all()


@pytest.mark.parametrize(
    ("name", "start", "message"),
    [
        ("a.kfb", b"", "KFB.*KFbioConverter"),
        ("renamed.svs", b"\xf1\x01\xee\xeeKFB", "KFB.*KFbioConverter"),
        ("a.VSI", b"II*\0", "VSI.*bioformats2raw"),
        ("a.isyntax", b"", "iSyntax.*isyntax2raw"),
        ("a.sdpc", b"", "SDPC.*Convert"),
        ("a.zarr.zip", b"PK", "OME-Zarr.*unzip"),
        ("a.mrxs", b"\xff\xd8", "MRXS.*folder"),
    ],
)
def test_a_format_that_is_not_read_is_listed_and_refused_by_name(tmp_path, name, start, message):
    (tmp_path / name).write_bytes(start + bytes(200))
    assert identify(tmp_path / name).kind is Kind.SLIDE
    with pytest.raises(SlideError, match=message) as refusal:
        open_slide(tmp_path / name, mpp=0.5)
    assert "damaged" not in str(refusal.value).removeprefix(str(tmp_path))


def test_the_preview_of_an_olympus_scan_is_refused_under_any_name(tmp_path, pixels):
    tifffile.imwrite(tmp_path / "a.tif", pixels, **PER_CM)
    (tmp_path / "_a_/stack1").mkdir(parents=True)
    (tmp_path / "_a_/stack1/frame_t.ets").touch()
    with pytest.raises(SlideError, match="Olympus VSI"):
        open_slide(tmp_path / "a.tif")


def test_each_path_is_told_for_what_it_is(tmp_path, pixels):
    for name in (
        "a.mrxs",
        "a/Slidedat.ini",
        "b.vsi",
        "_b_/stack1/t.ets",
        "v/c.vms",
        "v/c_1.jpg",
        "notes.txt",
    ):
        (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / name).touch()
    write_ome_zarr(tmp_path / "d.ome.zarr", [pixels[:64, :64]])
    (tmp_path / "kept.zarr").mkdir()
    (tmp_path / "kept.zarr/zarr.json").write_text('{"attributes": {"wsi_screen": {}}}')
    found = [identify(path) for path in [*tmp_path.iterdir(), *(tmp_path / "v").iterdir()]]
    assert sorted(item.name for item in found if item.kind is Kind.SLIDE) == ["a", "b", "c", "d"]
    assert [item.name for item in found if item.kind is Kind.FOLDER] == ["v"]


NOT_BRIGHTFIELD = {
    "greyscale": lambda path, p: tifffile.imwrite(path, p[..., 0], **PER_CM),
    "fluorescence or multichannel": lambda path, p: write_ome(
        path, p.transpose(2, 0, 1), "CYX", Channel={"Name": ["DAPI", "Cy3", "Cy5"]}
    ),
    "TIFF compression": lambda path, p: (write_slide(path, p), set_tag(path, "Compression", 52479)),
    "fluorescence or dark-field": lambda path, p: tifffile.imwrite(path, (243 - p) // 8, **PER_CM),
}


@pytest.mark.parametrize("kind", NOT_BRIGHTFIELD)
def test_other_kinds_of_image_are_refused_by_name(tmp_path, pixels, kind):
    NOT_BRIGHTFIELD[kind](tmp_path / "a.tif", pixels)
    with pytest.raises(SlideError, match=kind):
        open_slide(tmp_path / "a.tif")


@pytest.mark.parametrize("kept", [0.001, 0.3, 0.8, 0.9, 0.99])
@pytest.mark.parametrize("name", ["a.svs", "a.jpg", "a.dcm"])
def test_a_truncated_file_is_refused(tmp_path, pixels, kept, name):
    path = tmp_path / name
    writers = {"a.svs": write_slide, "a.dcm": WRITERS["slide.dcm"]}
    writers.get(name, lambda path, p: Image.fromarray(p).save(path))(path, pixels)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    with pytest.raises(SlideError, match="truncated"):
        open_slide(path, mpp=0.5)


def test_a_directory_past_the_end_means_truncation(tmp_path, pixels):
    path = write_slide(tmp_path / "a.svs", pixels)
    with tifffile.TiffFile(path) as tiff:
        place = tiff.pages.next_page_offset
    content = bytearray(path.read_bytes())
    content[place : place + 4] = struct.pack("<I", len(content) + 10)
    path.write_bytes(content)
    with pytest.raises(SlideError, match="the file is truncated"):
        open_slide(path)


@pytest.mark.parametrize("fast", [True, False])
def test_a_bad_tile_costs_only_its_own_area(tmp_path, pixels, fast):
    path = write_slide(tmp_path / "a.svs", pixels)
    zero_tiles(path, [1])
    with open_slide(path, fast=fast) as slide:
        found, lost = slide.read((0, 0, 768, 512), (768, 512))
    assert lost == [(256, 0, 512, 256)]
    assert difference(found[256:], pixels[256:]) < 1.5


def test_a_fourth_sample_that_is_not_alpha_hides_nothing(tmp_path, pixels):
    padded = np.dstack([pixels, np.zeros(pixels.shape[:2], np.uint8)])
    tifffile.imwrite(tmp_path / "a.tif", padded, tile=(128, 128), extrasamples=["unspecified"], **PER_CM)
    assert difference(read_all(tmp_path / "a.tif")[0], pixels) == 0


def test_a_sound_picture_is_not_called_damaged_for_its_name(tmp_path, pixels):
    Image.fromarray(pixels).save(tmp_path / "a.tif", "PNG")
    assert difference(read_all(tmp_path / "a.tif", mpp=0.5)[0], pixels) == 0
    (tmp_path / "a.scan").write_bytes(b"some scanner's own format")
    with pytest.raises(SlideError, match=r"does not know this format.*convert"):
        open_slide(tmp_path / "a.scan")


def test_overruling_the_files_pixel_size_is_a_warning_of_the_slide(tmp_path, pixels):
    path = write_slide(tmp_path / "a.svs", pixels)
    assert read_all(path, mpp=0.25)[1].warnings == ["It is taken at --mpp 0.25, though the file says 0.5."]
    assert not read_all(path, mpp=0.51)[1].warnings
