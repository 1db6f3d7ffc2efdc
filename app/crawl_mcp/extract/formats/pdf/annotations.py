"""What lies on top of a page's own text: links, the values of form fields, and comments."""

import ctypes
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any
from urllib.parse import quote

import pypdfium2.raw as pdfium

from crawl_mcp.extract.formats.pdf.lines import UPRIGHT, Box, Line

_TICKED_FIELDS = (pdfium.FPDF_FORMFIELD_CHECKBOX, pdfium.FPDF_FORMFIELD_RADIOBUTTON)
_CHOICE_FIELDS = (pdfium.FPDF_FORMFIELD_COMBOBOX, pdfium.FPDF_FORMFIELD_LISTBOX)
_PASSWORD_FLAG = 1 << 13
_NOT_COMMENTS = (pdfium.FPDF_ANNOT_LINK, pdfium.FPDF_ANNOT_POPUP, pdfium.FPDF_ANNOT_WIDGET)
_UNSEEN = pdfium.FPDF_ANNOT_FLAG_HIDDEN | pdfium.FPDF_ANNOT_FLAG_NOVIEW


def web_links(pdf: Any, page: Any) -> Iterator[tuple[str, Box]]:
    position, link, box = ctypes.c_int(), pdfium.FPDF_LINK(), pdfium.FS_RECTF()
    while pdfium.FPDFLink_Enumerate(page, position, ctypes.byref(link)):
        action = pdfium.FPDFLink_GetAction(link)
        if action and pdfium.FPDFLink_GetAnnotRect(link, box):
            address = ctypes.create_string_buffer(4096)
            pdfium.FPDFAction_GetURIPath(pdf, action, address, len(address))
            if address.value.lower().startswith((b"http://", b"https://")):
                yield quote(address.value, safe="%/:?#@!$&'*+,;=[]"), _box(box)


def read_annotations(pdf: Any, page: Any) -> tuple[list[tuple[str, Box]], list[str]]:
    """The values that were filled or typed in, with their places, and the comments."""
    values, comments = [], []
    rectangle = pdfium.FS_RECTF()
    for index in range(pdfium.FPDFPage_GetAnnotCount(page)):
        annotation = pdfium.FPDFPage_GetAnnot(page, index)
        kind = pdfium.FPDFAnnot_GetSubtype(annotation)
        if kind != pdfium.FPDF_ANNOT_LINK and not pdfium.FPDFAnnot_GetFlags(annotation) & _UNSEEN:
            pdfium.FPDFAnnot_GetRect(annotation, rectangle)
            text = _string(pdfium.FPDFAnnot_GetStringValue, annotation, b"Contents")
            if kind == pdfium.FPDF_ANNOT_WIDGET:
                values.append((_field_value(pdf.formenv, annotation), _box(rectangle)))
            elif kind == pdfium.FPDF_ANNOT_FREETEXT:
                values.append((text, _box(rectangle)))
            elif text and kind not in _NOT_COMMENTS:
                author = _string(pdfium.FPDFAnnot_GetStringValue, annotation, b"T")
                comments.append(f"Comment by {author}: {text}" if author else f"Comment: {text}")
        pdfium.FPDFPage_CloseAnnot(annotation)
    return [value for value in values if value[0]], comments


def with_values(lines: list[Line], values: list[tuple[str, Box]]) -> list[Line]:
    """Puts each value in the line that it is level with, or else after the line above it."""
    lines = list(lines)
    direction = max(lines, key=lambda line: len(line.text)).direction if lines else UPRIGHT
    placed = [(text, direction.from_page(box)) for text, box in values]
    for text, (left, bottom, right, top) in sorted(placed, key=lambda value: (-value[1][3], value[1][0])):
        distances = {
            at: max(line.left - right, left - line.right, 0)
            for at, line in enumerate(lines)
            if line.direction == direction
        }
        level = [
            at for at in distances if max(bottom - 2, top - 2.5 * lines[at].size) <= lines[at].y <= top - 4
        ]
        if level:
            at = min(level, key=distances.__getitem__)
            word = (text, left, min(right, left + len(text) * lines[at].size / 2))
            words = sorted([*lines[at].words, word], key=lambda word: word[1])
            lines[at] = replace(lines[at], words=words)
        else:
            above = [at for at in distances if lines[at].y > top - 4]
            at = min(above, key=lambda at: lines[at].y - top + distances[at], default=-1)
            size = min(lines[at].size, 10) if above else 10
            word = (text, left, min(right, left + len(text) * size / 2))
            lines.insert(at + 1, Line([word], max(top - 1.2 * size, bottom), size, direction=direction))
    return lines


def _field_value(form: Any, widget: Any) -> str:
    kind = pdfium.FPDFAnnot_GetFormFieldType(form, widget) if form else -1
    if kind < 0:
        # Tools that merge files often drop the form's index, and leave the values on the pages.
        state = _string(pdfium.FPDFAnnot_GetStringValue, widget, b"AS")
        if state:
            return "[ ]" if state == "Off" else "[x]"
        return _string(pdfium.FPDFAnnot_GetStringValue, widget, b"V")
    if kind in _TICKED_FIELDS:
        return "[x]" if pdfium.FPDFAnnot_IsChecked(form, widget) else "[ ]"
    if kind in _CHOICE_FIELDS:
        labels = [
            _string(pdfium.FPDFAnnot_GetOptionLabel, form, widget, index)
            for index in range(pdfium.FPDFAnnot_GetOptionCount(form, widget))
            if pdfium.FPDFAnnot_IsOptionSelected(form, widget, index)
        ]
        if labels:
            return ", ".join(labels)
    elif kind != pdfium.FPDF_FORMFIELD_TEXTFIELD:
        return ""
    if pdfium.FPDFAnnot_GetFormFieldFlags(form, widget) & _PASSWORD_FLAG:
        return ""
    return _string(pdfium.FPDFAnnot_GetFormFieldValue, form, widget)


def _string(getter: Callable[..., int], *arguments: Any) -> str:
    length = getter(*arguments, None, 0)
    buffer = ctypes.create_string_buffer(length)
    getter(*arguments, ctypes.cast(buffer, ctypes.POINTER(pdfium.FPDF_WCHAR)), length)
    return " ".join(buffer.raw.decode("utf-16-le", "replace").replace("\0", "").split())


def _box(rectangle: Any) -> Box:
    left, right = sorted((rectangle.left, rectangle.right))
    bottom, top = sorted((rectangle.bottom, rectangle.top))
    return left, bottom, right, top
