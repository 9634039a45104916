"""A report as one HTML file that asks the network for nothing."""

import base64
import functools
import itertools
import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

import jinja2
from markupsafe import Markup

from hpcsift.core.result import Result
from hpcsift.core.words import shorten
from hpcsift.report import style
from hpcsift.report.model import Link, Number, Report

MOST_ROWS = 200
MOST_WARNINGS = 30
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
}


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


def fill(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(**values)


def page(result: Result, report: Report, svgs: Mapping[str, bytes], links: Sequence[Link] = ()) -> str:
    return fill(
        "report.html",
        result=result,
        report=report,
        badge=badge(result, report),
        svgs={name: inline(svg) for name, svg in svgs.items()},
        narrow_images=_narrow_images(report),
        links=links,
        command=command_line(result),
        most_rows=MOST_ROWS,
        most_warnings=MOST_WARNINGS,
    )


def badge(result: Result, report: Report) -> str:
    return report.badge or result.verdict.replace("_", " ")


def _narrow_images(report: Report) -> dict[str, str]:
    """Each figure as a phone shows it, in base64. As images, they add no second copy of their labels to the text."""
    if not report.narrow_figures:
        return {}
    images = {}
    for plot in report.plots:
        svg = style.render(style.draw(plot, style.NARROW_WIDTH), plot.name, "svg")
        images[plot.name] = base64.b64encode(svg).decode()
    return images


def inline(svg: bytes) -> Markup:
    """The drawing without its XML preamble. Matplotlib has escaped the text in it."""
    text = svg.decode()
    return Markup(text[text.index("<svg") :])


def command_line(result: Result) -> str:
    """The command that gives this result again."""
    words = [*result.format.split("."), *result.provenance.inputs]
    for keyword, value in {**result.provenance.options, "seed": result.provenance.seed}.items():
        flag = "--" + FLAGS.get(keyword, keyword).replace("_", "-")
        if isinstance(value, bool):
            words += [flag] * value
        elif isinstance(value, dict):
            words += [word for key, item in value.items() for word in (flag, f"{key}={item}")]
        else:
            words += [word for item in (value if isinstance(value, list) else [value]) for word in (flag, str(item))]
    return shlex.join(words)
