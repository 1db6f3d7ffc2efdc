"""Tables in the manner of statistical reports, set by TeX and by LibreOffice, among prose and notes.

They are unruled or partly ruled more often than not, and have spanning and wrapped headings, wrapped labels,
rows that name a group, dot leaders and missing values.
"""

import random
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bench.documents.corpus import LabelledPdf
from bench.documents.score import Grid

_NOUNS = (
    *("age", "income", "region", "school", "household", "employment", "transport", "health", "service"),
    *("program", "grant", "benefit", "district", "enrollment", "revenue", "tax", "housing", "insurance"),
    *("education", "industry", "worker", "family", "student", "agency", "facility", "loan"),
)
_JOINTS = ("of", "and", "for", "in", "with", "public", "annual", "local", "other", "private")
_LEAVES = (
    ("Number", "Percent"),
    ("Total", "Male", "Female"),
    ("Mean", "Standard error"),
    ("Rate", "Share of total"),
)
_RULES = ("none", "three", "three", "three", "rows", "columns", "grid")


@dataclass(frozen=True)
class _Table:
    groups: list[tuple[str, int]]  # spanning headings, and how many columns each has
    header: list[str]
    body: Grid  # a row of one cell names a group
    rules: str
    is_text: bool

    def cells(self) -> Grid:
        top = [[self.header[0], *(name for name, count in self.groups for _ in range(count))]]
        return [*(top if self.groups else []), self.header, *self.body]


def generated(folder: Path, count: int, seed: int) -> Iterator[LabelledPdf]:
    """`count` files from each program that is installed. Files that are already in `folder` are kept."""
    folder.mkdir(parents=True, exist_ok=True)
    programs = (
        ("TeX", "tex", _as_tex, ["pdflatex", "-interaction=batchmode"], 1),
        ("LibreOffice", "html", _as_html, ["soffice", "--convert-to", "pdf:writer_web_pdf_Export"], count),
    )
    for name, suffix, write, command, batch in programs:
        if not shutil.which(command[0]):
            continue
        made = []
        for number in range(count):
            chance = random.Random(f"{name} {seed} {number}")
            table, source = _table(chance), folder / f"{suffix}-{seed}-{number}.{suffix}"
            source.write_text(write(table, chance))
            made.append((source, table))
        missing = [source.name for source, _ in made if not source.with_suffix(".pdf").exists()]
        for start in range(0, len(missing), batch):
            subprocess.run(
                [*command, *missing[start : start + batch]], cwd=folder, capture_output=True, check=True
            )
        yield from (
            LabelledPdf(f"Generated, {name}", source.with_suffix(".pdf"), [table.cells()])
            for source, table in made
        )


def _words(chance: random.Random, least: int, most: int) -> str:
    count = chance.randint(least, most)
    words = [chance.choice(_JOINTS if at % 2 and at < count - 1 else _NOUNS) for at in range(count)]
    return " ".join(words).capitalize()


def _prose(chance: random.Random) -> str:
    return " ".join(f"{_words(chance, 8, 22)}." for _ in range(chance.randint(3, 8)))


def _table(chance: random.Random) -> _Table:
    rules, is_text = chance.choice(_RULES), chance.random() < 0.25
    groups: list[tuple[str, int]] = []
    if not is_text and chance.random() < 0.55:
        leaves = chance.choice(_LEAVES)
        names = [
            chance.choice((str(2001 + at), _words(chance, 1, 3)))
            for at in range(chance.randint(2, 6 // len(leaves)))
        ]
        groups, columns = [(name, len(leaves)) for name in names], list(leaves) * len(names)
    else:
        columns = [_words(chance, 1, 4) for _ in range(chance.randint(1, 3 if is_text else 5))]
    formats = [chance.choice(("{:,.0f}", "{:.1f}", "({:.2f})", "${:,.0f}", "{:.1f}%")) for _ in columns]

    def cell(form: str) -> str:
        if is_text:
            return _words(chance, 1, 14)
        value = form.format(10 ** chance.uniform(0, 5 if "," in form else 2))
        return chance.choices((value, "NA", "-", ""), (90, 3, 4, 3))[0]

    has_sections, longest = not is_text and chance.random() < 0.4, chance.choice((2, 3, 8))
    body: Grid = []
    for number in range(chance.randint(3, 7 if is_text else 16)):
        body += [[_words(chance, 1, 2)]] if has_sections and number % 4 == 0 else []
        body.append([_words(chance, 1, longest), *map(cell, formats)])
    return _Table(
        groups, [chance.choice(("", "Characteristic", "State or area")), *columns], body, rules, is_text
    )


def _as_tex(table: _Table, chance: random.Random) -> str:
    count = len(table.header)
    bar, line = "|" * (table.rules in ("columns", "grid")), r"\hline" * (table.rules != "none")
    in_column = count < 4 and chance.random() < 0.6
    width = (7 if in_column else 15) / count
    anchor = chance.choice("p" if table.is_text else "ppb")
    wrapped = rf">{{\raggedright\arraybackslash}}{anchor}{{{max(width, 3.2) - 0.4:.1f}cm}}"
    spec = [
        wrapped,
        *([wrapped.replace(f"{max(width, 3.2) - 0.4:.1f}", f"{width - 0.4:.1f}")] if table.is_text else ["r"])
        * (count - 1),
    ]
    if table.is_text:
        spec[0] = spec[1]
    bold, align = chance.choice((r"\bfseries ", "")), chance.choice("cr" if not table.is_text else "l")
    leader = r"\dotfill" if not table.is_text and ("b{" in wrapped or chance.random() < 0.15) else ""

    def heading(text: str) -> str:
        words = text.split()
        lines = r"\\".join(
            " ".join(words[at : at + 2 - (count > 4)]) for at in range(0, len(words), 2 - (count > 4))
        )
        return rf"{{{bold}\begin{{tabular}}[b]{{@{{}}{align}@{{}}}}{lines}\end{{tabular}}}}"

    rows = []
    if table.groups:
        rows.append(
            "&"
            + "&".join(rf"\multicolumn{{{span}}}{{c{bar}}}{{{bold}{name}}}" for name, span in table.groups)
            + r"\\"
        )
        span = table.groups[0][1]
        under = r"\cline" if bar else r"\cmidrule(lr)"
        rows += [
            rf"{under}{{{at}-{at + span - 1}}}" for at in range(2, count, span) if line and (bar or bold)
        ]
    rows.append("&".join([bold + table.header[0], *map(heading, table.header[1:])]) + r"\\" + line)
    after = (
        line
        if table.rules in ("rows", "grid")
        else r"\addlinespace" * (table.is_text and not bar and chance.random() < 0.6)
    )
    for label, *values in table.body:
        first = label + leader if values else rf"\textbf{{{label}}}"
        rows.append(
            "&".join([first, *(values or [""] * (count - 1))]).replace("$", r"\$").replace("%", r"\%")
            + r"\\"
            + after
        )
    font = chance.choice(
        ("", r"\usepackage{mathptmx}", r"\usepackage{helvet}\renewcommand\familydefault{\sfdefault}")
    )
    return "\n".join(
        [
            rf"\documentclass[{'twocolumn' * in_column}]{{article}}"
            rf"\usepackage[margin=2cm]{{geometry}}\usepackage{{array,booktabs}}{font}",
            rf"\begin{{document}}{_prose(chance)}\par\medskip\noindent"
            rf"\textbf{{Table 2. {_words(chance, 4, 18)}}}\par\smallskip",
            rf"{{\small\setlength\tabcolsep{{{chance.choice((3, 6))}pt}}"
            rf"\noindent\begin{{tabular}}{{{bar}{bar.join(spec)}{bar}}}{line}",
            *rows,
            rf"{line * (after != line)}\end{{tabular}}\par\smallskip\noindent\footnotesize "
            rf"{chance.choice(('NOTE: ', 'Source: ', ''))}{_words(chance, 5, 30)}.\par}}\medskip",
            *(f"{_prose(chance)}\n" for _ in range(14 if in_column else 2)),
            r"\end{document}",
        ]
    )


def _as_html(table: _Table, chance: random.Random) -> str:
    count, rule = len(table.header), "0.5pt solid #000"
    padding, place = chance.choice((0.03, 0.08, 0.12)), chance.choice(("top", "middle", "bottom"))
    shade = ' bgcolor="#ccd6e6"' * (chance.random() < 0.3)
    is_striped = table.rules == "none" and chance.random() < 0.5
    align = "left" if table.is_text else chance.choice(("right", "right", "center"))

    def cell(text: str, above: bool, below: bool, extra: str) -> str:
        sides = {"top": above, "bottom": below, "left": table.rules in ("columns", "grid")}
        sides["right"] = sides["left"]
        edges = "".join(
            f"border-{side}:{rule if on and table.rules != 'none' else 'none'};" for side, on in sides.items()
        )
        return f'<td {extra} style="{edges}padding:{padding}cm 0.15cm"><font size="2">{text}</font></td>'

    head = f'align="{"left" if table.is_text else "center"}" valign="bottom"{shade}'
    stub = cell(
        f"<b>{table.header[0]}</b>",
        True,
        True,
        f'width="30%" rowspan="{1 + bool(table.groups)}" valign="bottom"{shade}',
    )
    leaves = "".join(
        cell(f"<b>{name}</b>", not table.groups, True, f'{head} width="{70 // (count - 1)}%"')
        for name in table.header[1:]
    )
    is_underlined = table.rules == "grid" or chance.random() < 0.7
    groups = "".join(
        cell(f"<b>{name}</b>", True, is_underlined, f'{head} colspan="{span}"') for name, span in table.groups
    )
    rows = [stub + groups, leaves] if groups else [stub + leaves]
    for number, (label, *values) in enumerate(table.body, 1):
        below = table.rules in ("rows", "grid") or number == len(table.body)
        common = f'valign="{"top" if table.is_text else place}"' + ' bgcolor="#eeeeee"' * (
            is_striped and number % 2
        )
        cells = [
            cell(value, False, below, f'{common} align="{align}"') for value in values or [""] * (count - 1)
        ]
        rows.append(cell(label if values else f"<b>{label}</b>", False, below, common) + "".join(cells))
    return (
        f'<meta charset="utf-8"><body style="font-family:{chance.choice(("Liberation Sans", "Liberation Serif"))}">'
        f"<p>{_prose(chance)}</p>"
        f"<p><b>{chance.choice(('Exhibit 4.1 ', 'Table B-2. ', ''))}{_words(chance, 4, 18)}</b></p>"
        f'<table width="100%" cellspacing="0">{"".join(f"<tr>{row}</tr>" for row in rows)}</table>'
        f'<p><font size="1">{chance.choice(("NOTE: ", ""))}{_words(chance, 5, 30)}.</font></p><p>{_prose(chance)}</p>'
    )
