"""Writes small PDF files by hand, so that a test decides where each word stands."""

import re

PROSE = [
    "The keeper climbs the tower each evening, trims the wick and writes",
    "the weather in the log. Ships that pass the headland rely on the light,",
    "so nothing about the routine is left to chance.",
]
SCAN = "q 612 0 0 792 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 80> EI Q\n"


def text(x, y, words, size=11, font="R"):
    escaped = re.sub(r"[()\\]", r"\\\g<0>", words)
    return f"BT /{font} {size} Tf {x} {y} Td ({escaped}) Tj ET\n"


def lines(y, rows=PROSE, x=72, **style):
    return "".join(text(x, y - 14 * number, row, **style) for number, row in enumerate(rows))


def pdf(*pages, page_extra="", catalog="", trailer="", fonts="", filtered=()):
    """Page N is object 3 + 2 (N - 1). The pages numbered in `filtered` claim to be compressed."""
    standard = {"R": "Helvetica", "B": "Helvetica-Bold", "M": "Courier"}
    resources = fonts + "".join(
        f"/{key}<</Type/Font/Subtype/Type1/BaseFont/{name}/Encoding/WinAnsiEncoding>>"
        for key, name in standard.items()
    )
    kids = " ".join(f"{3 + 2 * index} 0 R" for index in range(len(pages)))
    objects = [f"<</Type/Catalog/Pages 2 0 R{catalog}>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    for number, content in enumerate(pages, 1):
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<<{resources}>>>>"
            f"/Contents {len(objects) + 2} 0 R{page_extra}>>",
            f"<</Length {len(content)}{'/Filter/FlateDecode' * (number in filtered)}>>\nstream\n{content}\nendstream",
        ]
    if trailer:
        key, value = trailer
        objects.append(value)
        trailer = f"/{key} {len(objects)} 0 R"
    body, table = "%PDF-1.4\n%âãÏÓ\n", "0000000000 65535 f \n"
    for number, value in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{value}\nendobj\n"
    size = len(objects) + 1
    ending = (
        f"xref\n0 {size}\n{table}trailer<</Size {size}/Root 1 0 R{trailer}>>\nstartxref\n{len(body)}\n%%EOF"
    )
    return (body + ending).encode("cp1252")
