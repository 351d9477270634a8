"""Decodes images and arrays to the values that they show."""

import io
import logging
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import imagecodecs
import kornia_rs
import numpy as np
from PIL import ExifTags, Image

from harness.core.errors import HarnessError
from harness.core.limits import MAX_PIXELS

SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".gif", ".webp", ".pgm", ".pbm",
            ".ppm", ".npy"}  # fmt: skip
_FORMATS = ["PNG", "JPEG", "BMP", "TIFF", "GIF", "WEBP", "PPM"]
JPEG_MAGIC = b"\xff\xd8"
_TIFF_MAGIC = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_KORNIA_MODES = {"L": "mono", "RGB": "rgb", "RGBA": "rgba"}
_PNG_DEPTH = 24  # the header's byte that gives the bits in a sample
TRANSPOSING = 5  # the orientations from this one on swap height and width
_LONG_RUN = 20  # pixels for each byte of the file

Image.MAX_IMAGE_PIXELS = None  # MAX_PIXELS takes its place, with a message of ours
for _codec in ("imagecodecs", "tifffile"):
    logging.getLogger(_codec).setLevel(logging.CRITICAL)  # a remark per file on colour profiles


def decode(data: bytes, name: object) -> np.ndarray:
    """H × W, or H × W × 2, 3 or 4 channels, with palettes expanded and one bit read as 0 or 255."""
    with _readable(name):
        if data.startswith(b"\x93NUMPY"):
            pixels = _decode_array(data, name)
        elif data.startswith(_TIFF_MAGIC):
            pixels = _decode_tiff(data, name)
        else:
            pixels = _decode_picture(data, name)
    return pixels * np.uint8(255) if pixels.dtype == bool else pixels


def decode_photograph(data: bytes, name: object, orientation: int = 1) -> np.ndarray:
    """H × W × 3 RGB bytes, turned as that value of EXIF's orientation tag says."""
    pixels = decode(data, name)
    if orientation >= TRANSPOSING:
        pixels = pixels.swapaxes(0, 1)
    pixels = pixels[:: -1 if orientation in (3, 4, 7, 8) else 1]
    pixels = pixels[:, :: -1 if orientation in (2, 3, 6, 7) else 1]
    if pixels.dtype == np.uint16:
        pixels = (pixels >> 8).astype(np.uint8)
    if pixels.dtype != np.uint8:
        raise HarnessError(f"{name} holds {pixels.dtype} values. Save it as an 8-bit RGB image.")
    pixels = np.atleast_3d(pixels)
    return np.ascontiguousarray(pixels[..., :3] if pixels.shape[2] > 2 else pixels[..., [0, 0, 0]])


def encode_png(pixels: np.ndarray) -> bytes:
    Image.fromarray(pixels).save(buffer := io.BytesIO(), "PNG", compress_level=3)
    return buffer.getvalue()


def shape_of(data: bytes, name: object) -> tuple[int, int]:
    """Height and width, from the header alone."""
    with _readable(name):
        image = _open(data, name)
    return image.height, image.width


def orientation_of(data: bytes, name: object) -> int:
    """How viewers turn the stored pixels: EXIF's value from 2 to 8, or 1 for not at all."""
    if data.startswith(b"\x93NUMPY"):
        return 1
    with _readable(name):
        # PNG's own method would decode the whole file, to look for a tag after the pixels.
        orientation = Image.Image.getexif(_open(data, name)).get(ExifTags.Base.Orientation)
    return orientation if isinstance(orientation, int) and 2 <= orientation <= 8 else 1


def check_size(shape: Sequence[int], name: object) -> None:
    sides = sorted(shape)[-2:]
    if not 0 < math.prod(sides) <= MAX_PIXELS or math.prod(shape) > 4 * MAX_PIXELS:
        raise HarnessError(
            f"{name} is {' × '.join(map(str, shape))}; the limit is 1 pixel to "
            f"{MAX_PIXELS // 10**6} megapixels. Save it at the size of its image."
        )


@contextmanager
def _readable(name: object) -> Iterator[None]:
    try:
        yield
    except (HarnessError, MemoryError):
        raise
    except Image.UnidentifiedImageError:
        raise HarnessError(f"{name} cannot be read: it is not an image. Save it again.") from None
    except Exception as error:  # each codec has its own ways to fail on a damaged file
        raise HarnessError(f"{name} cannot be read: {error}. Save it again.") from None


def _open(data: bytes, name: object) -> Image.Image:
    image = Image.open(io.BytesIO(data), formats=_FORMATS)
    check_size(image.size, name)
    return image


def _decode_picture(data: bytes, name: object) -> np.ndarray:
    image = _open(data, name)
    if image.format != "MPO" and getattr(image, "is_animated", False):
        raise HarnessError(f"{name} has several frames. Save one image a file.")
    if image.mode == "P":
        expanded = image.convert("RGBA" if image.has_transparency_data else "RGB")
        if len(image.getcolors() or ()) > 1 and len(expanded.getcolors() or ()) == 1:
            raise HarnessError(
                f"{name} has a palette that gives its different values one colour. "
                "Save it as greyscale (Pillow's mode 'L')."
            )
        return np.asarray(expanded)
    if image.format == "PNG":
        return _decode_png(data, image)
    if image.mode == "CMYK":
        image = image.convert("RGB")
    return np.asarray(image, np.uint16 if image.mode == "I" else None)


def _decode_png(data: bytes, image: Image.Image) -> np.ndarray:
    # On the long runs of a mask, kornia is ten times as fast as libpng. On anything else it
    # gains little and holds the interpreter lock, and it expands neither depths nor transparency.
    plain = image.mode in _KORNIA_MODES and data[_PNG_DEPTH] == 8
    long_runs = len(data) * _LONG_RUN < image.height * image.width
    if not (plain and long_runs) or "transparency" in image.info:
        return imagecodecs.png_decode(data)
    shape = image.height, image.width
    pixels = kornia_rs.io.decode_image_png_u8(data, shape, _KORNIA_MODES[image.mode])
    return pixels[..., 0] if image.mode == "L" else pixels


def _decode_array(data: bytes, name: object) -> np.ndarray:
    stream, npy = io.BytesIO(data), np.lib.format
    first_version = npy.read_magic(stream) == (1, 0)
    read_header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
    shape, _, _ = read_header(stream)
    check_size(shape, name)
    return _as_image(np.load(io.BytesIO(data), allow_pickle=False), name)


def _decode_tiff(data: bytes, name: object) -> np.ndarray:
    import tifffile  # Pillow reads neither 64-bit nor 16-bit colour TIFFs

    with tifffile.TiffFile(io.BytesIO(data)) as tiff:
        page = tiff.pages.first
        check_size(tiff.series[0].shape, name)
        pixels = _as_image(tiff.asarray(), name)
        if page.photometric in (tifffile.PHOTOMETRIC.PALETTE, tifffile.PHOTOMETRIC.SEPARATED):
            return _decode_picture(data, name)
        # tifffile labels every boolean array "zero is white", whatever its author meant.
        if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE and page.software != "tifffile.py":
            return ~pixels
    return pixels


def _as_image(array: np.ndarray, name: object) -> np.ndarray:
    if array.ndim > 2:
        array = np.atleast_2d(array.squeeze())
    if array.ndim == 3 and array.dtype.kind == "f" and 2 in (len(array), array.shape[2]):
        two_channels = array if array.shape[2] == 2 else np.moveaxis(array, 0, 2)
        return np.ascontiguousarray(two_channels, np.float32)
    coloured = array.ndim == 3 and array.shape[2] in (3, 4) and array.dtype.kind in "ui"
    if array.dtype.kind not in "buif" or not (array.ndim == 2 or coloured):
        raise HarnessError(
            f"{name} holds {array.dtype} values of shape {array.shape}. Save one height × width "
            "array of numbers: the lesion's channel alone."
        )
    return np.ascontiguousarray(array, array.dtype.newbyteorder("="))
