"""Pictures, checked and made small enough for a model. Pillow loads on first use, in a worker."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import TYPE_CHECKING

from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.models import Document, Image

if TYPE_CHECKING:
    from PIL.Image import Image as Picture

MAX_SIDE_PX = 1568
MAX_IMAGE_BYTES = 400_000
MAX_PIXELS = 80_000_000

_MIN_TEXT_SIDE_PX = 16
_MODEL_TYPES = {"PNG": "image/png", "JPEG": "image/jpeg", "WEBP": "image/webp", "GIF": "image/gif"}
# Pillow knows dozens more, some through outside programs. The web uses these.
_READABLE = (*_MODEL_TYPES, "AVIF", "BMP", "ICO", "TIFF")


def bounded_image(data: bytes) -> Image:
    """A PNG, JPEG, WebP or GIF within the limits above: the same bytes, if they already are one."""
    with _opened(data) as picture:
        return _bounded(picture, data)


def image_document(data: bytes) -> Document:
    with _opened(data) as picture:
        line = f"{picture.format} image, {picture.width} x {picture.height} pixels, {len(data):,} bytes."
        # A TIFF's frames are the pages of a scan or a fax. Those of other formats are an animation.
        frames = getattr(picture, "n_frames", 1) if picture.format == "TIFF" else 1
        pages = tuple(range(1, frames + 1)) if min(picture.size) >= _MIN_TEXT_SIDE_PX else ()
        return Document(markdown=line, image=_bounded(picture, data), pages_for_ocr=pages)


def grey_frame(data: bytes, index: int) -> "Picture":
    """Upright and at full size, with what is transparent in the shade that sets the rest off."""
    from PIL import Image as Pillow
    from PIL import ImageOps, ImageStat

    with _opened(data) as picture:
        picture.seek(index)
        frame = _in_eight_bits(ImageOps.exif_transpose(picture))
        if not frame.has_transparency_data:
            return frame.convert("L")
        grey, alpha = frame.convert("RGBA").convert("LA").split()
        is_light = alpha.getbbox() and ImageStat.Stat(grey, alpha).mean[0] > 200
        is_cut_out = ImageStat.Stat(alpha).mean[0] < 128
        return Pillow.composite(
            grey, Pillow.new("L", grey.size, 0 if is_light and is_cut_out else 255), alpha
        )


def _in_eight_bits(picture: "Picture") -> "Picture":
    return picture.point(lambda level: level / 256) if picture.mode.startswith("I;16") else picture


@contextmanager
def _opened(data: bytes) -> Iterator["Picture"]:
    from PIL import Image as Pillow
    from PIL import UnidentifiedImageError

    too_large = CrawlError(
        ErrorCode.TOO_LARGE,
        f"The image has more than the limit of {MAX_PIXELS // 10**6} million pixels. Try a smaller copy.",
    )
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            Pillow.open(BytesIO(data), formats=_READABLE) as picture,
        ):
            if picture.width * picture.height > MAX_PIXELS:
                raise too_large
            yield picture
    except Pillow.DecompressionBombError:
        raise too_large from None
    except UnidentifiedImageError:
        raise CrawlError(
            ErrorCode.UNSUPPORTED_CONTENT,
            "The data is not an image of a readable type (PNG, JPEG, WebP, GIF, AVIF, BMP, ICO or TIFF).",
        ) from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise CrawlError(ErrorCode.EXTRACTION_FAILED, "The image is damaged or incomplete.") from error


def _bounded(picture: "Picture", data: bytes) -> Image:
    from PIL import ImageOps

    media_type = _MODEL_TYPES.get(picture.format or "")
    if media_type and len(data) <= MAX_IMAGE_BYTES and max(picture.size) <= MAX_SIDE_PX:
        picture.load()  # proves that the file is whole
        return Image(data, media_type)

    is_photo = picture.format in ("JPEG", "MPO")
    picture.draft(None, (MAX_SIDE_PX, MAX_SIDE_PX))
    picture = _in_eight_bits(picture)
    mode = "RGBA" if picture.has_transparency_data else "RGB"
    picture = picture if picture.mode == mode else picture.convert(mode)
    picture.thumbnail((MAX_SIDE_PX, MAX_SIDE_PX))
    ImageOps.exif_transpose(picture, in_place=True)

    # Text and line art stay sharp in a PNG.
    if not is_photo and len(png := _encoded(picture, "PNG")) <= MAX_IMAGE_BYTES:
        return Image(png, "image/png")
    lossy = "WEBP" if mode == "RGBA" and picture.getchannel("A").getextrema() != (255, 255) else "JPEG"
    picture = picture.convert("RGB") if lossy == "JPEG" else picture
    while True:
        for quality in (85, 65):
            if len(encoded := _encoded(picture, lossy, quality=quality)) <= MAX_IMAGE_BYTES:
                return Image(encoded, _MODEL_TYPES[lossy])
        side = max(picture.size) * 3 // 4
        picture.thumbnail((side, side))


def _encoded(picture: "Picture", kind: str, **options: int) -> bytes:
    buffer = BytesIO()
    picture.save(buffer, kind, icc_profile=None, **options)
    return buffer.getvalue()
