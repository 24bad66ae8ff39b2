import struct

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms

from tests.support import write_slide, zero_tiles
from wsi_screen.cohort.inputs import find_slides
from wsi_screen.errors import SlideError, UsageError
from wsi_screen.slides.opening import open_slide
from wsi_screen.slides.readers.base import GLASS

PER_CM = {"resolution": (2e4, 2e4), "resolutionunit": "CENTIMETER"}


@pytest.fixture
def pixels(specimen):
    return np.ascontiguousarray(specimen[0][100:612, 300:1068])


def read_all(path, shrink=1, **options):
    with open_slide(path, **options) as slide:
        size = (slide.width_px // shrink, slide.height_px // shrink)
        return slide.read((0, 0, slide.width_px, slide.height_px), size)[0], slide


def difference(a, b):
    return np.abs(a.astype(int) - b).mean()


def write_ome(path, pixels, axes="YXS", **metadata):
    sizes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}
    tifffile.imwrite(path, pixels, ome=True, tile=(128, 128), metadata={"axes": axes} | sizes | metadata)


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
    "größe 切片.svs": write_slide,
}


@pytest.mark.parametrize("name", WRITERS)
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


def test_coordinates_start_at_the_scanned_bounds(tmp_path, pixels):
    def image(name, size, ifd, view, objective):
        x, y, width, height = view
        return (
            f'<image name="{name}"><pixels sizeX="{size[0]}" sizeY="{size[1]}">'
            f'<dimension sizeX="{size[0]}" sizeY="{size[1]}" r="0" ifd="{ifd}"/></pixels>'
            f'<view sizeX="{width}" sizeY="{height}" offsetX="{x}" offsetY="{y}"/><scanSettings>'
            f"<objectiveSettings><objective>{objective}</objective></objectiveSettings><illuminationSettings>"
            "<illuminationSource>brightfield</illuminationSource></illuminationSettings></scanSettings></image>"
        )

    images = image("macro", (256, 256), 0, (0, 0, 10**6, 10**6), 1) + image(
        "main", (768, 512), 1, (150000, 100000, 384000, 256000), 20
    )
    xml = f'<?xml version="1.0"?><scn xmlns="http://www.leica-microsystems.com/scn/2010/10/01"><collection sizeX="1000000" sizeY="1000000">{images}</collection></scn>'  # noqa: E501
    with tifffile.TiffWriter(tmp_path / "a.scn", bigtiff=True) as tiff:
        tiff.write(np.zeros((256, 256, 3), np.uint8), tile=(256, 256), description=xml, metadata=None)
        tiff.write(pixels, tile=(256, 256), metadata=None, **PER_CM)
    found, slide = read_all(tmp_path / "a.scn")
    assert slide.reader.bounds_offset_px == (300, 200)
    assert difference(found, pixels) < 0.5


def write_dicom(path, pixels, series, planes=1):
    import pydicom
    from pydicom.uid import ExplicitVRLittleEndian, VLWholeSlideMicroscopyImageStorage, generate_uid

    def dataset(**values):
        made = pydicom.Dataset()
        made.update(values)
        return made

    height, width = pixels.shape[:2]
    spacing = dataset(PixelSpacing=[0.0005 * 768 / width] * 2)
    file = dataset(
        SOPClassUID=VLWholeSlideMicroscopyImageStorage, SOPInstanceUID=generate_uid(),
        SeriesInstanceUID=series,
        ImageType=["ORIGINAL", "PRIMARY", "VOLUME", "NONE"], DimensionOrganizationType="TILED_FULL",
        Rows=height, Columns=width, TotalPixelMatrixRows=height, TotalPixelMatrixColumns=width,
        NumberOfFrames=1, TotalPixelMatrixFocalPlanes=planes, SamplesPerPixel=3, PlanarConfiguration=0,
        PhotometricInterpretation="RGB", BitsAllocated=8, BitsStored=8, HighBit=7, PixelRepresentation=0,
        SharedFunctionalGroupsSequence=[dataset(PixelMeasuresSequence=[spacing])], PixelData=pixels.tobytes(),
    )  # fmt: skip
    file.file_meta = pydicom.dataset.FileMetaDataset(dataset(TransferSyntaxUID=ExplicitVRLittleEndian))
    path.parent.mkdir(exist_ok=True)
    file.save_as(path, enforce_file_format=True)


def test_a_dicom_series_is_one_slide(tmp_path, pixels):
    write_dicom(tmp_path / "case/a.dcm", pixels[::2, ::2], "1.2.3")
    write_dicom(tmp_path / "case/b", pixels, "1.2.3")
    [found] = find_slides([tmp_path, tmp_path / "case/b"])
    image, slide = read_all(found.path)
    assert (found.name, slide.pixel_size.x_um, len(slide.files())) == ("case", pytest.approx(0.5), 2)
    assert (image == pixels).all()


def test_planes_out_of_reach_are_never_passed_over_in_silence(tmp_path, pixels):
    write_dicom(tmp_path / "a.dcm", pixels, "1.2.3")
    write_dicom(tmp_path / "b.dcm", pixels[::2, ::2], "1.2.3", planes=3)
    with tifffile.TiffWriter(tmp_path / "two.ome.tif") as tiff:
        for _ in range(2):
            tiff.write(pixels)
    with pytest.raises(SlideError, match="stack of 3 focal planes"):
        open_slide(tmp_path / "a.dcm")
    assert "not screened" in read_all(tmp_path / "two.ome.tif", mpp=0.5)[1].warnings[0]


NOT_BRIGHTFIELD = {
    "greyscale": lambda path, p: tifffile.imwrite(path, p[..., 0], **PER_CM),
    "fluorescence or multichannel": lambda path, p: write_ome(
        path, p.transpose(2, 0, 1), "CYX", Channel={"Name": ["DAPI", "Cy3", "Cy5"]}
    ),
    "fluorescence or dark-field": lambda path, p: tifffile.imwrite(path, (243 - p) // 8, **PER_CM),
}


@pytest.mark.parametrize("kind", NOT_BRIGHTFIELD)
def test_other_kinds_of_image_are_refused_by_name(tmp_path, pixels, kind):
    NOT_BRIGHTFIELD[kind](tmp_path / "a.tif", pixels)
    with pytest.raises(SlideError, match=kind):
        open_slide(tmp_path / "a.tif")


@pytest.mark.parametrize("kept", [0.001, 0.3, 0.8, 0.9, 0.99])
@pytest.mark.parametrize("name", ["a.svs", "a.jpg"])
def test_a_truncated_file_is_refused(tmp_path, pixels, kept, name):
    path = tmp_path / name
    write_slide(path, pixels) if name == "a.svs" else Image.fromarray(pixels).save(path)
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
