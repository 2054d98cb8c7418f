"""Reading photos, turned upright by their EXIF tag, and making JPEGs."""

import warnings
from typing import BinaryIO

import cv2
import numpy as np
from PIL import Image, ImageOps

from streamsal.arrays import Pixels
from streamsal.errors import VideoError
from streamsal.video.frame import ArrayPicture, Frame
from streamsal.video.limits import MAX_PHOTO_PIXELS, check_size

PHOTO_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".avif", ".heic", ".heif"}
"""HEIC cannot be read, but is listed so that it is refused: FFmpeg would take one of its tiles for the picture."""
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "AVIF")  # some of Pillow's other readers start programs


def read_photo(source: str, file: BinaryIO) -> Frame:
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image: Image.Image = Image.open(file, formats=_FORMATS)
        check_size(source, *image.size, MAX_PHOTO_PIXELS)
        ImageOps.exif_transpose(image, in_place=True)
        pixels = np.asarray(_as_rgb(image))
    except Image.UnidentifiedImageError as error:
        raise VideoError(f"{source}: not a photo in a known format ({', '.join(_FORMATS)})") from error
    except (OSError, RuntimeError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise VideoError(f"{source}: the photo cannot be read: {error}") from error
    return Frame(0, 0.0, ArrayPicture(pixels), is_photo=True)


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I;16"):  # Pillow's own conversion clips 16-bit grey to white
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:  # as a page shows it: colours under transparent pixels are arbitrary
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def jpeg_bytes(rgb: Pixels, quality: int) -> bytes:
    return cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
