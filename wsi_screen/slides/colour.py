"""From stored samples to 8-bit RGB. Tags about colour are often wrong, so the glass has the last word."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
import simplejpeg

from wsi_screen.errors import SlideError

_START_OF_JPEG = b"\xff\xd8"
_ADOBE_MARKER = b"\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00"
"""One more byte completes it: 1 for YCbCr, 0 for RGB."""
_FLUORESCENCE_WORDS = ("fluor", "dapi", "hoechst", "fitc")


def not_brightfield(path: Path, kind: str) -> SlideError:
    return SlideError(f"{path}: this is {kind}. Only brightfield RGB scans can be screened.")


def names_a_fluorophore(words: str) -> bool:
    return any(word in words.lower() for word in _FLUORESCENCE_WORDS)


def decode_jpeg(data: bytes, *, ycbcr: bool, tables: bytes | None = None, shrink: int = 1) -> np.ndarray:
    """Decode in the stated colour space, whatever the stream claims. Damage raises ValueError.

    libjpeg can stop its inverse transform at a half, a quarter or an eighth of the size, which costs far
    less than decoding and then shrinking.
    """
    if not data.startswith(_START_OF_JPEG):
        raise ValueError("a tile is not JPEG")
    pieces = [_ADOBE_MARKER, bytes([ycbcr]), _past_markers(tables or b"")[:-2], _past_markers(data)]
    stream = b"".join([_START_OF_JPEG, *pieces])
    height, width, *_ = simplejpeg.decode_jpeg_header(stream)
    return simplejpeg.decode_jpeg(
        stream, min_height=-(-height // shrink), min_width=-(-width // shrink), strict=True
    )


def _past_markers(stream: bytes) -> bytes:
    """Without the application markers that open it, in which it would state its colour space."""
    start = 2
    while b"\xff\xe0" <= stream[start : start + 2] <= b"\xff\xef":
        start += 2 + int.from_bytes(stream[start + 2 : start + 4])
    return stream[start:]


def jpeg_is_ycbcr(tiles: Iterable[tuple[bytes, bytes | None]], *, tagged_ycbcr: bool) -> bool | None:
    """From a few tiles, each with its shared tables, and the container's tag. None if none decodes."""
    stored, labelled = [], tagged_ycbcr
    for data, tables in tiles:
        with suppress(ValueError):
            pixels = decode_jpeg(data, ycbcr=False, tables=tables)
            *_, space, subsampling = simplejpeg.decode_jpeg_header(tables[:-2] + data[2:] if tables else data)
            # Nobody subsamples green and blue, and JFIF is YCbCr by definition.
            labelled = space != "RGB" and (tagged_ycbcr or subsampling != "444" or b"JFIF" in data[:16])
            stored.append(pixels)
    return looks_like_ycbcr(stored, labelled=labelled) if stored else None


def jpeg2000_is_ycbcr(tiles: Iterable[bytes], *, tagged_ycbcr: bool) -> bool:
    """Whether decoded tiles have still to be turned into RGB."""
    import imagecodecs

    stored, labelled = [], tagged_ycbcr
    for data in tiles:
        with suppress(imagecodecs.Jpeg2kError, ValueError):
            stored.append(imagecodecs.jpeg2k_decode(data))
            # The decoder itself converts a stream whose second component is subsampled.
            header = data.find(b"\xff\x4f\xff\x51")
            labelled = tagged_ycbcr and data[header + 46 : header + 48] == b"\x01\x01"
    return looks_like_ycbcr(stored, labelled=labelled) if stored else labelled


def looks_like_ycbcr(samples: Iterable[np.ndarray], *, labelled: bool) -> bool:
    """The brightest pixels are glass, which is grey. The label stands unless it gives them a strong tint."""
    pixels = np.concatenate([sample[::4, ::4, :3].reshape(-1, 3) for sample in samples])
    brightest = np.median(pixels[pixels[:, 0] >= np.percentile(pixels[:, 0], 95)], axis=0)
    as_rgb = cv2.cvtColor(brightest.astype(np.uint8)[None, None], cv2.COLOR_RGB2YCrCb)[0, 0]
    tint = {True: np.hypot(*(brightest[1:] - 128)), False: np.hypot(*(as_rgb[1:] - 128.0))}
    return not labelled if tint[labelled] > 15 + 3 * tint[not labelled] else labelled


def from_ycbcr(pixels: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(np.ascontiguousarray(pixels[..., [0, 2, 1]]), cv2.COLOR_YCrCb2RGB)


def rgb_order(
    names: Sequence[str], colours: Sequence[Sequence[int]] = (), wavelengths: Sequence[float] = ()
) -> list[int]:
    """Which of three channels are red, green and blue: by name, display colour, wavelength or as stored."""
    words = ["".join(c if c.isalpha() else " " for c in name.lower()).split() for name in names]
    primaries = ("red", "green", "blue")
    by_name = [
        next((i for i, primary in enumerate(primaries) if {primary, primary[0]} & set(name)), -1)
        for name in words
    ]
    for shown_as in (by_name, [int(np.argmax(colour)) for colour in colours]):
        if sorted(shown_as) == [0, 1, 2]:
            return [shown_as.index(primary) for primary in range(3)]
    return np.argsort(wavelengths)[::-1].tolist() if len({*wavelengths} - {0}) == 3 else [0, 1, 2]


def spare_bits(samples: Iterable[np.ndarray]) -> int:
    """Cameras keep 8 to 16 bits in a 16-bit sample. Glass is near the top, which shows how many.

    Black or white fill and a few hot pixels say nothing about that, so they do not count.
    """
    values = np.concatenate([np.zeros(0, np.uint16), *(s[..., :3].max(axis=2).ravel() for s in samples)])
    scanned = values[(values > 0) & (values < 65000)]
    if not scanned.size:
        return 8
    # Lossy coding overshoots, so saturated glass can lie a little above the camera's top value.
    return max(0, int(np.percentile(scanned, 99) * 0.97).bit_length() - 8)


def to_8_bits(pixels: np.ndarray, spare: int) -> np.ndarray:
    return pixels if pixels.dtype == np.uint8 else np.minimum(pixels >> spare, 255).astype(np.uint8)
