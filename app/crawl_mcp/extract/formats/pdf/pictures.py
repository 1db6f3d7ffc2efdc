"""The pictures on a page that may hold text of their own."""

from dataclasses import dataclass

from crawl_mcp.extract.formats.pdf.lines import Box, Line

# A scan may carry a stamp or a page number as real text.
_MAX_STAMP_CHARS = 80
_MARGIN_SHARE = 0.1
_MIN_AREA = 15_000  # square points: a thirtieth of a page


@dataclass(frozen=True, slots=True)
class Picture:
    box: Box
    stored_bytes: int  # tells a logo that every page repeats from other pictures in its place

    @property
    def area(self) -> float:
        left, bottom, right, top = self.box
        return max(right - left, 0) * max(top - bottom, 0)


def is_scan(page_box: Box, pictures: list[Picture], lines: list[Line]) -> bool:
    if not pictures:
        return False
    left, bottom, right, top = page_box
    margin = (top - bottom) * _MARGIN_SHARE
    inner = _chars_within((left, bottom + margin, right, top - margin), lines)
    least_share = 0.8 if inner else 0.3 if lines else 0
    area = sum(picture.area for picture in pictures)
    return inner < _MAX_STAMP_CHARS and area > (right - left) * (top - bottom) * least_share


def large_pictures(page_box: Box, pictures: list[Picture], lines: list[Line]) -> list[Picture]:
    """From the top down. One that lies behind the page's text is a background, or a scan that was read before."""
    whole: list[Picture] = []
    for picture in pictures:
        # Some programs store a picture in strips.
        if whole and _touch(whole[-1].box, picture.box):
            last = whole.pop()
            lefts, bottoms, rights, tops = zip(last.box, picture.box, strict=True)
            box = (min(lefts), min(bottoms), max(rights), max(tops))
            whole.append(Picture(box, last.stored_bytes + picture.stored_bytes))
        else:
            whole.append(picture)
    shown = (Picture(_clipped(picture.box, page_box), picture.stored_bytes) for picture in whole)
    large = [
        picture
        for picture in shown
        if picture.area >= _MIN_AREA and _chars_within(picture.box, lines) < _MAX_STAMP_CHARS
    ]
    return sorted(large, key=lambda picture: (-round(picture.box[3] / 20), picture.box[0]))


def _touch(first: Box, second: Box) -> bool:
    """Whether they meet along an edge. One that is drawn over another is a picture of its own."""
    across, down = (min(first[at + 2], second[at + 2]) - max(first[at], second[at]) for at in (0, 1))
    return abs(min(across, down)) < 1


def _clipped(box: Box, frame: Box) -> Box:
    return max(box[0], frame[0]), max(box[1], frame[1]), min(box[2], frame[2]), min(box[3], frame[3])


def _chars_within(box: Box, lines: list[Line]) -> int:
    places = ((line, line.direction.to_page(line.box)) for line in lines)
    return sum(
        len(line.text)
        for line, (left, bottom, right, _) in places
        if box[0] < (left + right) / 2 < box[2] and box[1] < bottom < box[3]
    )
