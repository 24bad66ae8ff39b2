"""Small imitations of what scanners and converters write, and ways to read them back."""

import zlib

import cv2
import imagecodecs
import numpy as np
import pydicom
import tifffile
import zarr
from pydicom import uid
from pydicom.encaps import encapsulate

from wsi_screen.slides.opening import open_slide

PER_CM = {"resolution": (2e4, 2e4), "resolutionunit": "CENTIMETER"}
OME_SIZE = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}
TILE = 128


def read_all(path, shrink=1, plane=0, **options):
    with open_slide(path, **options) as slide:
        size = (slide.width_px // shrink, slide.height_px // shrink)
        return slide.read((0, 0, size[0] * shrink, size[1] * shrink), size, plane)[0], slide


def difference(a, b):
    return np.abs(a.astype(int) - b).mean()


def shrunk(pixels, factor):
    size = (pixels.shape[1] // factor, pixels.shape[0] // factor)
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)


def padded(pixels, side=TILE, value=255):
    margins = [(0, -length % side) for length in pixels.shape[:2]]
    return np.pad(pixels, [*margins, (0, 0)], constant_values=value)


def stack_of(pixels):
    """Three focal planes, of which the middle one is sharp."""
    return np.stack([cv2.GaussianBlur(pixels, (0, 0), 3), pixels, cv2.GaussianBlur(pixels, (0, 0), 5)])


def to_ycbcr(pixels):
    return np.ascontiguousarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2YCrCb)[..., [0, 2, 1]])


def tiles_of(pixels):
    """By the x and y of each one's corner."""
    whole = padded(pixels)
    corners = [(x, y) for y in range(0, whole.shape[0], TILE) for x in range(0, whole.shape[1], TILE)]
    return {(x, y): np.ascontiguousarray(whole[y : y + TILE, x : x + TILE]) for x, y in corners}


def write_page(tiff, pixels, without=(), encode=zlib.compress, **options):
    """A tiled page that does not store the tiles whose corners are in `without`."""
    tiles = (b"" if corner in without else encode(tile) for corner, tile in tiles_of(pixels).items())
    options = {"compression": "zlib", "photometric": "rgb", "metadata": None} | options
    tiff.write(tiles, shape=pixels.shape, dtype=pixels.dtype, tile=(TILE, TILE), **options)


def set_tag(path, name, value):
    with tifffile.TiffFile(path, mode="r+") as tiff:
        for page in tiff.pages:
            if page.is_tiled:
                page.tags[name].overwrite(value)


def write_ome(path, pixels, axes="YXS", **metadata):
    photometric = "rgb" if "S" in axes else "minisblack"
    metadata = {"axes": axes} | OME_SIZE | metadata
    tifffile.imwrite(path, pixels, ome=True, tile=(TILE, TILE), photometric=photometric, metadata=metadata)
    return path


def write_scn(path, regions):
    """`regions` are planes of pixels, their corner in pixels of 0.5 µm, and their own pixel size in nm."""

    def image(name, dimensions, view, objective):
        x, y, width, height = view
        return (
            f'<image name="{name}"><pixels sizeX="1" sizeY="1">{dimensions}</pixels>'
            f'<view sizeX="{width}" sizeY="{height}" offsetX="{x}" offsetY="{y}"/><scanSettings>'
            f"<objectiveSettings><objective>{objective}</objective></objectiveSettings><illuminationSettings>"
            "<illuminationSource>brightfield</illuminationSource></illuminationSettings></scanSettings></image>"
        )

    pages = [(np.zeros((256, 256, 3), np.uint8), 4000)]
    xml = image("whole", '<dimension sizeX="256" sizeY="256" r="0" ifd="0"/>', (0, 0, 10**6, 10**6), 1)
    for planes, (x, y), nm in regions:
        dimensions = ""
        for r, factor in enumerate((1, 4, 64)):
            for z, plane in enumerate(planes):
                height, width, _ = (level := shrunk(plane, factor)).shape
                dimensions += (
                    f'<dimension sizeX="{width}" sizeY="{height}" r="{r}" z="{z}" ifd="{len(pages)}"/>'
                )
                pages.append((level, nm * factor))
        view = (x * 500, y * 500, planes[0].shape[1] * nm, planes[0].shape[0] * nm)
        xml += image("main", dimensions, view, 10_000 // nm)
    xml = (
        '<?xml version="1.0"?><scn xmlns="http://www.leica-microsystems.com/scn/2010/10/01">'
        f'<collection sizeX="1000000" sizeY="1000000">{xml}</collection></scn>'
    )
    with tifffile.TiffWriter(path, bigtiff=True) as tiff:
        for pixels, nm in pages:
            scale = {"resolution": (1e7 / nm, 1e7 / nm), "resolutionunit": "CENTIMETER"}
            tiff.write(pixels, tile=(TILE, TILE), description=xml, metadata=None, **scale)
            xml = None
    return path


def dataset(**values):
    made = pydicom.Dataset()
    made.update({key: value for key, value in values.items() if value is not None})
    return made


def write_dicom(path, planes, mpp=0.5, *, codec=None, depths=None, corners=None, origin=(0, 0, 0), **tags):
    """One file of a series. With `depths`, each frame states its place, and only `corners` are stored.

    `codec` is a transfer syntax and its encoder. `origin` is x and y in pixels, and z in µm. A tag given
    as None is left out.
    """
    syntax, encode = codec or (uid.ExplicitVRLittleEndian, np.ndarray.tobytes)
    height, width = planes[0].shape[:2]
    frames, places = [], []
    for number, plane in enumerate(planes):
        wide = np.pad(plane, [(0, TILE), (0, TILE), (0, 0)], constant_values=255)
        for x, y in corners or tiles_of(plane):
            frames.append(encode(np.ascontiguousarray(wide[y : y + TILE, x : x + TILE])))
            position = dataset(
                ColumnPositionInTotalImagePixelMatrix=x + 1,
                RowPositionInTotalImagePixelMatrix=y + 1,
                ZOffsetInSlideCoordinateSystem=depths and depths(number, x, y),
            )
            places.append(dataset(PlanePositionSlideSequence=[position]))
    frames = frames[tags.pop("frames", slice(None))]
    corner = dataset(
        XOffsetInSlideCoordinateSystem=round(20 - origin[1] / 2000, 6),
        YOffsetInSlideCoordinateSystem=round(40 - origin[0] / 2000, 6),
        ZOffsetInSlideCoordinateSystem=origin[2],
    )
    spacing = dataset(PixelMeasuresSequence=[dataset(PixelSpacing=[mpp / 1000] * 2)])
    usual = dict(  # noqa: C408
        SOPClassUID=uid.VLWholeSlideMicroscopyImageStorage, SOPInstanceUID=uid.generate_uid(),
        StudyInstanceUID="1.2", SeriesInstanceUID="1.2.3",
        ImageType=["ORIGINAL", "PRIMARY", "VOLUME", "NONE"],
        DimensionOrganizationType="TILED_SPARSE" if depths else "TILED_FULL", NumberOfFrames=len(frames),
        Rows=TILE, Columns=TILE, TotalPixelMatrixRows=height, TotalPixelMatrixColumns=width,
        TotalPixelMatrixFocalPlanes=len(planes), TotalPixelMatrixOriginSequence=[corner],
        ImageOrientationSlide=[0, -1, 0, -1, 0, 0], SamplesPerPixel=3, PlanarConfiguration=0,
        PhotometricInterpretation="RGB", BitsAllocated=8, BitsStored=8, HighBit=7, PixelRepresentation=0,
        SharedFunctionalGroupsSequence=[spacing], PerFrameFunctionalGroupsSequence=places if depths else None,
        PixelData=encapsulate(frames) if codec else b"".join(frames),
    )  # fmt: skip
    file = dataset(**usual | tags)
    file.file_meta = pydicom.dataset.FileMetaDataset(dataset(TransferSyntaxUID=syntax))
    path.parent.mkdir(exist_ok=True)
    file.save_as(path, enforce_file_format=True)
    return path


def jpeg(**options):
    return uid.JPEGBaseline8Bit, lambda tile: imagecodecs.jpeg8_encode(tile, level=95, **options)


def write_ome_zarr(
    path, planes, *, version=0.4, factors=(1, 2), channels="RGB", name=None, mpp=0.5, **options
):
    """One image, with the axes t, c, z, y and x."""
    group = zarr.open_group(path, mode="w", zarr_format=3 if version == 0.5 else 2)
    datasets = []
    for number, factor in enumerate(factors):
        data = np.stack([shrunk(plane, factor) for plane in planes]).transpose(3, 0, 1, 2)[None]
        group.create_array(str(number), data=data, chunks=(1, 1, 1, TILE, TILE), **options)
        scale = [1, 1, 1, 1000 * mpp * factor, 1000 * mpp * factor]
        datasets.append(
            {"path": str(number), "coordinateTransformations": [{"type": "scale", "scale": scale}]}
        )
    axes = [{"name": "t", "type": "time"}, {"name": "c", "type": "channel"}]
    axes += [{"name": axis, "type": "space", "unit": "nanometer"} for axis in "zyx"]
    colours = {"R": "FF0000", "G": "00FF00", "B": "0000FF"}
    shown = [{"color": colours[c]} if c in colours else {"label": c} for c in channels]
    attributes = {
        "multiscales": [{"name": name, "axes": axes, "datasets": datasets}],
        "omero": {"channels": shown},
    }
    group.attrs.update({"ome": attributes} if version == 0.5 else attributes)
    return path


def write_czi(path, scenes):
    """`scenes` are planes of pixels, and their corner."""
    from pylibCZIrw import czi

    with czi.create_czi(str(path)) as file:
        for scene, (planes, corner) in enumerate(scenes):
            for z, plane in enumerate(planes):
                file.write(np.ascontiguousarray(plane[..., ::-1]), corner, {"C": 0, "Z": z}, scene=scene)
        file.write_metadata(scale_x=0.5e-6, scale_y=0.5e-6)
    return path
