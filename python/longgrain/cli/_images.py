"""Reading pictures."""

import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from longgrain import _core
from longgrain._arrays import Floats

MAX_PIXELS = 250_000_000
_PIXEL_BYTES = 28  # The decoded picture, and the copies that either command makes of it.
_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP", "PPM", "AVIF", "JPEG2000")
SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".gif", ".webp", ".avif", ".jp2"}
SUFFIXES |= {".pbm", ".pgm", ".ppm", ".pnm", ".heic", ".heif"}  # The last two, to be refused.
_SIGNATURES = (b"\x89PNG", b"\xff\xd8\xff", b"II*\x00", b"MM\x00*", b"GIF87a", b"GIF89a")


def is_image(path: Path) -> bool:
    if path.suffix.lower() in SUFFIXES:
        return True
    if not path.is_file():  # A pipe can be read only once.
        return False
    with path.open("rb") as file:
        return file.read(8).startswith(_SIGNATURES)


def open_image(path: Path) -> Image.Image:
    """The picture, turned as a viewer would show it."""
    Image.MAX_IMAGE_PIXELS = MAX_PIXELS
    Image.init()
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        warnings.simplefilter("error", Image.DecompressionBombWarning)
        try:
            image = Image.open(file, formats=[kind for kind in _FORMATS if kind in Image.OPEN])
            frames = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
            what = f"{path}: a picture of {image.width:,} x {image.height:,} pixels"
            _core.require_memory(_PIXEL_BYTES * image.width * image.height, what, "shrink it")
            upright = ImageOps.exif_transpose(image)
        except UnidentifiedImageError:
            raise ValueError(
                f"{path}: this is not a picture in a known format; save it as PNG, JPEG or TIFF"
            ) from None
        except (Image.DecompressionBombError, Image.DecompressionBombWarning):
            raise ValueError(f"{path}: a picture may have at most {MAX_PIXELS:,} pixels") from None
        except (OSError, SyntaxError, ValueError, EOFError) as error:
            raise ValueError(f"{path}: the picture is damaged or cut short ({error})") from None
    if frames > 1:
        raise ValueError(f"{path}: this holds {frames} frames; save the one you mean by itself")
    is_deep_pgm = image.format == "PPM" and image.mode == "I"  # Pillow scales it to 16 bits.
    return Image.fromarray(np.asarray(upright).astype(np.uint16)) if is_deep_pgm else upright


def is_deep_grey(image: Image.Image) -> bool:
    """Pillow's conversions would clip such a picture at 255."""
    return image.mode.startswith(("I", "F"))


def brightness(image: Image.Image) -> Floats:
    """Each pixel's grey level, which is 0 where it is transparent."""
    if is_deep_grey(image):
        return np.asarray(image, dtype=np.float64)
    pixels = np.asarray(image.convert("RGBA").convert("LA"), dtype=np.float64)
    levels: Floats = pixels[..., 0] * (pixels[..., 1] / 255)
    return levels


def as_rgba(image: Image.Image) -> Image.Image:
    if is_deep_grey(image):
        levels = np.nan_to_num(np.asarray(image, dtype=np.float64))
        # Floats and 32-bit integers have no fixed white. Those that stay under 1 are shares of it.
        white = max(levels.max(), 65535 if image.mode.startswith("I;16") else 1)
        image = Image.fromarray(np.clip(np.rint(levels * (255 / white)), 0, 255).astype(np.uint8))
    return image.convert("RGBA")
