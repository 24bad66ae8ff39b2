import shutil

import imagecodecs
import numpy as np
import pytest
from pydicom import uid

from tests.slides.writers import (
    difference,
    jpeg,
    padded,
    read_all,
    shrunk,
    stack_of,
    tiles_of,
    to_ycbcr,
    write_dicom,
)
from wsi_screen.errors import SlideError
from wsi_screen.slides.formats import identify
from wsi_screen.slides.opening import open_slide
from wsi_screen.slides.readers.base import GLASS


@pytest.mark.parametrize("study", ["1.2", None])
def test_a_series_is_one_slide(tmp_path, pixels, study):
    write_dicom(tmp_path / "case/a.dcm", [shrunk(pixels, 2)], 1, StudyInstanceUID=study)
    write_dicom(tmp_path / "case/b", [pixels], StudyInstanceUID=study)
    shutil.copy(tmp_path / "case/b", tmp_path / "case/copy of b")
    [found] = {identify(path) for path in (tmp_path / "case").iterdir()}
    image, slide = read_all(found.path)
    assert (found.name, slide.pixel_size.x_um, len(slide.files())) == ("case", pytest.approx(0.5), 3)
    assert (image == pixels).all() and slide.reader.planes == 1


def j2k(**options):
    return uid.JPEG2000Lossless, lambda tile: imagecodecs.jpeg2k_encode(tile, codecformat="j2k", **options)


RGB_JPEG = jpeg(colorspace="rgb", outcolorspace="rgb", subsampling="444")
CODINGS = {
    "YCbCr JPEG": (jpeg(), "YBR_FULL_422", np.asarray),
    "YCbCr JPEG called RGB": (jpeg(), "RGB", np.asarray),
    "unsubsampled YCbCr JPEG called RGB": (jpeg(subsampling="444"), "RGB", np.asarray),
    "RGB JPEG": (RGB_JPEG, "RGB", np.asarray),
    "RGB JPEG called YCbCr": (RGB_JPEG, "YBR_FULL_422", np.asarray),
    "RGB under a JFIF marker": (
        jpeg(colorspace="ycbcr", outcolorspace="ycbcr", subsampling="444"),
        "RGB",
        np.asarray,
    ),
    "JPEG-LS": ((uid.JPEGLSLossless, imagecodecs.jpegls_encode), "RGB", np.asarray),
    "JPEG 2000": (j2k(), "YBR_RCT", np.asarray),
    "YCbCr JPEG 2000 called ICT": (j2k(mct=False), "YBR_ICT", to_ycbcr),
}


@pytest.mark.parametrize("name", CODINGS)
def test_each_coding_gives_true_colours(tmp_path, pixels, name):
    (codec, space, store), pixels = CODINGS[name], pixels[:256, :384]
    path = write_dicom(tmp_path / "a.dcm", [store(pixels)], codec=codec, PhotometricInterpretation=space)
    assert difference(read_all(path)[0], pixels) < 1.5


def a_file_each(folder, stack, depths):
    for number, name in enumerate("cab"):
        for factor in (1, 2):
            plane, origin = shrunk(stack[number], factor), (0, 0, depths[number])
            write_dicom(
                folder / f"{name}{factor}.dcm", [plane], factor / 2, origin=origin, InstanceNumber=number
            )


def concatenated(folder, stack, parts=((0, 30), (30, 72))):
    for number, (start, stop) in enumerate(parts):
        links = {"ConcatenationUID": "1.5", "SOPInstanceUIDOfConcatenationSource": "1.6"}
        write_dicom(
            folder / f"{9 - number}.dcm",
            stack,
            frames=slice(start, stop),
            ConcatenationFrameOffsetNumber=start,
            **links,
        )


UNCOUNTED = {"TotalPixelMatrixFocalPlanes": None}
STACKS = {
    "counted": lambda folder, s: write_dicom(folder / "a.dcm", s),
    "uncounted": lambda folder, s: write_dicom(folder / "a.dcm", s, **UNCOUNTED),
    "depths on frames": lambda folder, s: write_dicom(
        folder / "a.dcm", s[::-1], depths=lambda plane, x, y: 1 - plane, **UNCOUNTED
    ),
    "depths that follow the specimen": lambda folder, s: write_dicom(
        folder / "a.dcm", s, depths=lambda plane, x, y: plane + x / 128, **UNCOUNTED
    ),
    "a file each": lambda folder, s: a_file_each(folder, s, (1, 2, 3)),
    "a file each with no depth": lambda folder, s: a_file_each(folder, s, (0, 0, 0)),
    "a lower level of one plane": lambda folder, s: (
        write_dicom(folder / "a.dcm", s),
        write_dicom(folder / "b.dcm", [shrunk(s[0], 2)], 1),
    ),
    "concatenated": concatenated,
}


@pytest.mark.parametrize("name", STACKS)
def test_every_focal_plane_is_read_in_its_order(tmp_path, pixels, name):
    STACKS[name](tmp_path, stack := stack_of(pixels))
    with open_slide(min(tmp_path.iterdir())) as slide:
        assert (slide.reader.planes, slide.warnings) == (3, [])
        for plane, expected in enumerate(stack):
            assert (slide.read((0, 0, 768, 512), (384, 256), plane)[0] == shrunk(expected, 2)).all()


def test_a_stack_that_cannot_be_read_whole_is_refused(tmp_path, pixels):
    concatenated(tmp_path / "a", stack_of(pixels), parts=[(0, 48)])
    with pytest.raises(SlideError, match=r"frames .* are missing"):
        open_slide(tmp_path / "a/9.dcm")
    path = write_dicom(tmp_path / "b.dcm", stack_of(pixels), StudyInstanceUID=None, **UNCOUNTED)
    with pytest.raises(SlideError, match="stack of 3 focal planes"):
        open_slide(path)


def test_the_scale_of_a_padded_level_comes_from_its_pixel_spacing(tmp_path, pixels):
    for factor in (1, 3):
        write_dicom(tmp_path / f"{factor}.dcm", [padded(shrunk(pixels[:480, :600], factor))], factor / 2)
    with open_slide(tmp_path / "1.dcm") as slide:
        assert [level.downsample for level in slide.reader.levels] == [1, 3]
        assert (slide.read((0, 0, 600, 480), (200, 160))[0] == shrunk(pixels[:480, :600], 3)).all()


def test_sparse_frames_lie_where_they_say_even_off_the_grid(tmp_path, pixels):
    corners = [(200 + 120 * column, 50 + 120 * row) for row in range(3) for column in range(4)]
    found, _ = read_all(
        write_dicom(tmp_path / "a.dcm", [pixels], depths=lambda p, x, y: x + y, corners=corners)
    )
    expected = np.full_like(pixels, GLASS)
    expected[50:418, 200:688] = pixels[50:418, 200:688]
    assert (found == expected).all()


def test_a_frame_missing_from_a_lower_level_is_not_taken_for_glass(tmp_path, pixels):
    half = shrunk(pixels, 2)
    write_dicom(tmp_path / "a.dcm", [pixels])
    write_dicom(tmp_path / "b.dcm", [half], 1, depths=lambda *_: 0.0, corners=list(tiles_of(half))[1:])
    assert (read_all(tmp_path / "a.dcm", 2)[0] == half).all()


@pytest.mark.parametrize(
    ("tags", "message"),
    [
        ({"SOPClassUID": uid.CTImageStorage}, "not a whole slide image .CT Image"),
        ({"codec": (uid.MPEG2MPML, np.ndarray.tobytes)}, "does not read this kind of DICOM.*MPEG2"),
        ({"SamplesPerPixel": 1, "PhotometricInterpretation": "MONOCHROME2"}, "greyscale"),
    ],
)
def test_other_kinds_of_dicom_are_refused_by_name(tmp_path, pixels, tags, message):
    with pytest.raises(SlideError, match=message):
        open_slide(write_dicom(tmp_path / "a.dcm", [pixels], **tags))


def test_a_series_without_its_full_resolution_file_is_flagged(tmp_path, pixels):
    path = write_dicom(tmp_path / "a.dcm", [pixels], ImageType=["DERIVED", "PRIMARY", "VOLUME", "RESAMPLED"])
    assert "may be missing" in read_all(path)[1].warnings[0]
