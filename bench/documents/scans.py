"""Simulated scans of real pages, whose text layer is the truth."""

from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

import numpy as np
import pypdfium2
from PIL import Image, ImageFilter

_DPI = 200
_MIN_CHARS = 1200


def scans(path: Path, count: int) -> Iterator[tuple[bytes, str]]:
    """One-page PDF files of evenly spaced pages, each skewed by up to 2 degrees, blurred, noisy and a JPEG."""
    pdf, chance = pypdfium2.PdfDocument(path), np.random.default_rng(0)
    for start in np.linspace(0.2, 0.8, count) * len(pdf):
        texts = (
            (page, page.get_textpage().get_text_bounded())
            for page in map(pdf.get_page, range(int(start), len(pdf)))
        )
        page, text = next(pair for pair in texts if len(pair[1]) > _MIN_CHARS)
        picture = page.render(_DPI / 72).to_pil().convert("L")
        picture = picture.rotate(chance.uniform(-2, 2), Image.Resampling.BICUBIC, fillcolor=255)
        pixels = np.asarray(picture.filter(ImageFilter.GaussianBlur(0.5))) * 0.9 + 10
        noisy = np.clip(pixels + chance.normal(0, 6, pixels.shape), 0, 255).astype(np.uint8)
        Image.fromarray(noisy).save(buffer := BytesIO(), "PDF", resolution=_DPI, quality=60)
        yield buffer.getvalue(), text.replace("\x02", "").replace("\ufffe", "")
