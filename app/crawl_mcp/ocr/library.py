"""Tesseract's C interface.

The program would load its model again for every picture, which takes half a second, and would run on after
its worker was stopped.
"""

import atexit
import ctypes
import ctypes.util
import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import c_char_p, c_int, c_void_p
from enum import IntEnum
from functools import cache
from pathlib import Path

from PIL import Image

from crawl_mcp.errors import CrawlError, ErrorCode

# The result and the arguments of each function, without the prefix "Tess".
_SIGNATURES: dict[str, tuple[type | None, list[type]]] = {
    "BaseAPICreate": (c_void_p, []),
    "BaseAPIDelete": (None, [c_void_p]),
    "BaseAPISetVariable": (c_int, [c_void_p, c_char_p, c_char_p]),
    "BaseAPIInit3": (c_int, [c_void_p, c_char_p, c_char_p]),
    "BaseAPISetPageSegMode": (None, [c_void_p, c_int]),
    "BaseAPISetImage": (None, [c_void_p, c_char_p, c_int, c_int, c_int, c_int]),
    "BaseAPISetSourceResolution": (None, [c_void_p, c_int]),
    "BaseAPIDetectOrientationScript": (c_int, [c_void_p] * 5),
    "BaseAPIGetHOCRText": (c_void_p, [c_void_p, c_int]),
    "BaseAPIClear": (None, [c_void_p]),
    "DeleteText": (None, [c_void_p]),
}


class Layout(IntEnum):
    """Tesseract's page segmentation modes."""

    ORIENTATION_ONLY = 0
    COLUMNS = 3
    ONE_BLOCK = 6


@cache
def installed_models() -> dict[str, str]:
    """The name to pass for each model. Some systems keep those of whole scripts in a folder."""
    listing = subprocess.run(["tesseract", "--list-langs"], capture_output=True, text=True, check=False)
    return {name.rpartition("/")[2]: name for name in listing.stdout.splitlines()[1:]}


def detect_orientation(picture: Image.Image, dpi: int) -> tuple[int, str]:
    """The clockwise turn in degrees that sets the text upright, and its script. No script if there is little text."""
    if "osd" not in installed_models():
        return 0, ""
    degrees, script = c_int(), c_char_p()
    with _loaded(picture, dpi, "osd", Layout.ORIENTATION_ONLY) as engine:
        found = _library().TessBaseAPIDetectOrientationScript(
            engine, ctypes.byref(degrees), None, ctypes.byref(script), None
        )
    return (-degrees.value % 360, (script.value or b"").decode()) if found else (0, "")


def hocr(picture: Image.Image, dpi: int, models: str, layout: Layout) -> bytes:
    with _loaded(picture, dpi, models, layout) as engine:
        if not (address := _library().TessBaseAPIGetHOCRText(engine, 0)):
            raise _failure("read a page")
        text = ctypes.string_at(address)
        _library().TessDeleteText(address)
    return text


@contextmanager
def _loaded(picture: Image.Image, dpi: int, models: str, layout: Layout) -> Iterator[int]:
    """An engine that holds the picture, which is grey."""
    library, engine = _library(), _engine(models)
    library.TessBaseAPISetPageSegMode(engine, layout)
    library.TessBaseAPISetImage(engine, picture.tobytes(), *picture.size, 1, picture.width)
    library.TessBaseAPISetSourceResolution(engine, dpi)
    try:
        yield engine
    finally:
        library.TessBaseAPIClear(engine)


@cache
def _engine(models: str) -> int:
    library = _library()
    engine: int = library.TessBaseAPICreate()
    atexit.register(library.TessBaseAPIDelete, engine)
    library.TessBaseAPISetVariable(engine, b"debug_file", os.devnull.encode())
    if not models or library.TessBaseAPIInit3(engine, None, models.encode()):
        raise _failure(f"load its model {models or 'for Latin script'}")
    return engine


@cache
def _library() -> ctypes.CDLL:
    # Tesseract's own threads cost more CPU than they save time. Pages run side by side instead.
    os.environ["OMP_THREAD_LIMIT"] = "1"
    # Homebrew and conda keep it beside the program, where the system does not look.
    folder = Path(shutil.which("tesseract") or "").resolve().parent.parent / "lib"
    beside = [*folder.glob("libtesseract*.dylib"), *folder.glob("libtesseract.so*")]
    try:
        library = ctypes.CDLL(
            str(beside[0]) if beside else ctypes.util.find_library("tesseract") or "tesseract"
        )
    except OSError as error:
        raise _failure("load its library") from error
    for name, (result, arguments) in _SIGNATURES.items():
        function = getattr(library, f"Tess{name}")
        function.restype, function.argtypes = result, arguments
    return library


def _failure(action: str) -> CrawlError:
    return CrawlError(ErrorCode.EXTRACTION_FAILED, f"Tesseract could not {action}. Run `make install`.")
