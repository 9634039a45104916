"""A report as one HTML file that asks the network for nothing."""

import base64
import functools
import itertools
import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import jinja2
from markupsafe import Markup

from hpcsift.core.result import Result
from hpcsift.core.words import flag, shorten
from hpcsift.report import drawing, packing, style
from hpcsift.report.model import Link, Listing, Number, Plot, Report

MOST_ROWS = 200
MOST_WARNINGS = 30
# A page can be sent by mail. It stays under 3 MB, with a margin for the markup around what is added last.
_MOST_BYTES = 2_900_000
# Each series gets this much, however large the rest of the page is.
_LEAST_SERIES_BYTES = 50_000
# A line of a table on a phone has room for this many digits, and the space between two columns takes one and a half.
_PHONE_CHARACTERS = 43
_COLUMN_GAP = 1.5
# Text is broken, within a word if need be, but a column of it is hard to read with fewer characters in a line.
_LEAST_TEXT_COLUMN = 14
# A warning is written to follow "warning:". On a page it gets a capital, unless it may start with a user's name.
_COMMON_START = re.compile(r"(a rank|the|this|no|some|only|every|left out|set aside|runs with|in|at|of|for|with) ")
_INNER_OPENING = re.compile(r"""(?<=[\s(="'`])`(?=[\w/$~]|\.+/)""")
# Keywords that are plural in Python because their flag may repeat.
FLAGS = {
    "counters": "counter",
    "candidates": "candidate",
    "names": "name",
    "channels": "channel",
    "totals": "total",
    "reruns": "rerun",
    "sweeps": "sweep",
    "columns": "column",
    "units": "unit",
    # Python keeps this word for itself.
    "from_job": "from",
}


class Surroundings(NamedTuple):
    """What lies around a page that is saved in a folder."""

    above: tuple[str, str] | None = None  # the title and the address of the page that leads to this one
    tables: Sequence[str] | None = None  # the files in tables/
    links: Sequence[Link] = ()


@functools.cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("hpcsift.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["number"] = lambda cell: isinstance(cell, Number)
    environment.tests["fitting_a_phone"] = fits_a_phone
    environment.tests["starting_commonly"] = lambda text: _COMMON_START.match(text) is not None
    environment.filters["shorten"] = shorten
    environment.filters["spans"] = spans
    return environment


def spans(text: str) -> list[str]:
    """Prose and code by turns. A command of the user's keeps its own backticks, and so does a text with a stray one."""
    cuts, depth = [-1], 0
    for at in (found.start() for found in re.finditer("`", text)):
        opens = not depth or _INNER_OPENING.match(text, at) is not None
        depth += 1 if opens else -1
        cuts += [at] * (depth == opens)
    return [text] if depth else [text[start + 1 : end] for start, end in itertools.pairwise([*cuts, len(text)])]


def fits_a_phone(listing: Listing) -> bool:
    """Whether its columns have room side by side. If not, a phone shows each row as a block of its own."""
    characters = 0.0
    for column, header in enumerate(listing.headers):
        # A header may be broken between words. It is bold, and ends in the sign for sorting.
        widths = [1.1 * len(word) + 1 for word in header.split()]
        for row in listing.rows[:MOST_ROWS]:
            cell = row[column]
            widths.append(len(cell.text) if isinstance(cell, Number) else min(len(cell), _LEAST_TEXT_COLUMN))
        characters += max(widths, default=0) + _COLUMN_GAP
    return characters <= _PHONE_CHARACTERS


def fill(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(**values)


def page(result: Result, report: Report, svgs: Mapping[str, bytes], surroundings: Surroundings) -> str:
    """The room that the text and the figures leave goes to figures for phones, up to half, and then to series."""
    filled = functools.partial(
        fill,
        "report.html",
        result=result,
        report=report,
        badge=badge(result, report),
        svgs={name: inline(svg) for name, svg in svgs.items()},
        around=surroundings,
        command=command_line(result),
        most_rows=MOST_ROWS,
        most_warnings=MOST_WARNINGS,
    )
    room = _MOST_BYTES - len(filled(series={}, narrow_images={}).encode())

    narrow_images = {}
    narrow_room = room // 2
    for plot in report.plots:
        image = narrow_image(report, plot)
        if len(image) <= narrow_room:
            narrow_images[plot.name] = image
            narrow_room -= len(image)
            room -= len(image)

    given = {plot.name: plot.series for plot in report.plots if plot.series and plot.series.panels}
    series = {}
    for name, whole in given.items():
        series[name] = packing.pack(whole, max(_LEAST_SERIES_BYTES, room // len(given)))
    return filled(series=series, narrow_images=narrow_images)


def badge(result: Result, report: Report) -> str:
    return report.badge or result.verdict.replace("_", " ")


def narrow_image(report: Report, plot: Plot) -> str:
    """The figure for a phone in base64, if it needs another. As an image, it adds no copy of its labels to the text."""
    if report.compact:
        return ""
    return base64.b64encode(drawing.svg(plot, style.NARROW_WIDTH)).decode()


def inline(svg: bytes) -> Markup:
    """The drawing without its XML preamble. Matplotlib has escaped the text in it."""
    text = svg.decode()
    return Markup(text[text.index("<svg") :])


def command_line(result: Result) -> str:
    """The command that gives this result again."""
    pieces = [shlex.join([*result.format.split("."), *result.provenance.inputs])]
    options = {**result.provenance.options, "seed": result.provenance.seed}
    program = options.pop("command", [])
    for keyword, value in options.items():
        name = "--" + FLAGS.get(keyword, keyword).replace("_", "-")
        if value is True:
            pieces.append(name)
        elif isinstance(value, dict):
            pieces += [flag(name, f"{key}={item}") for key, item in value.items()]
        elif isinstance(value, list):
            pieces += [flag(name, item) for item in value]
        elif value is not False:
            pieces.append(flag(name, value))
    if program:
        pieces.append(shlex.join(["--", *program]))
    return " ".join(pieces)
