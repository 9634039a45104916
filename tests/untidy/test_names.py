"""A user's names stay text in pages, figures, CSV and the terminal, whatever they would mean there."""

import csv
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

import hpcsift
from hpcsift import loading
from hpcsift.report.page import spans
from tests.pick.mpi_settings.simulated import crashing, raced
from tests.untidy import job, samples, written
from tests.untidy import measurements as made
from tests.untidy.samples import lay_out

PLAIN = ("<script>", "=1+1", "$x^2$", "[red]")
# With a terminal's escape code, and markup and mathematics that would be errors if they were parsed.
ALL_IN_ONE = "=<b>[/red]$\\x^$&\x1b[2J"
NAMES = (*PLAIN[:3], ALL_IN_ONE)


def from_files(use, files):
    return lambda folder: use(lay_out(files, folder))


def numa(folder):
    files = {"a.csv": made.page_counts(80), "a.alloc.csv": made.allocations([*PLAIN, ALL_IN_ONE], 16)}
    path = lay_out(files, folder)
    return hpcsift.numa.analyze(path, nodes=2, validate=[path])


def simulate(folder):
    files = {**written.mpi_recording([ALL_IN_ONE, *PLAIN]), "model.toml": written.cluster(ALL_IN_ONE)}
    timed = samples.measured(written.timed_codecs(ALL_IN_ONE))
    return samples.simulated(workload=lay_out(files, folder), model=folder / "model.toml", metrics=timed, ranks=None)


def run(_):
    commands = [f"echo {at} # {name}" for at, name in enumerate([ALL_IN_ONE, *PLAIN], 1)]
    return hpcsift.pick.run(commands, rounds=3, time_from=r"(\d)")


EVERY = [ALL_IN_ONE, *PLAIN]
# By the result's format: how to get it, and the names that its page must show.
CASES = {
    "hpcsift.job": (lambda _: hpcsift.job.analyze(job.named(2, names=EVERY)), EVERY),
    "hpcsift.job.compare": (lambda _: hpcsift.job.compare([job.named(size, names=EVERY) for size in (2, 4)]), []),
    "hpcsift.threads": (from_files(samples.threads, {"a.csv": made.counters(NAMES)}), [ALL_IN_ONE]),
    "hpcsift.threads nodes": (from_files(samples.threads, made.paraver(["<script>", ALL_IN_ONE])), []),
    "hpcsift.pick": (from_files(samples.pick, {"a.csv": made.timings(EVERY, sizes=(8, 64))}), EVERY),
    "hpcsift.pick.run": (run, EVERY),
    "hpcsift.pick.compare": (
        from_files(lambda path: hpcsift.pick.compare(path, path), {"a.csv": made.timings(EVERY, sizes=(8, 64))}),
        EVERY,
    ),
    "hpcsift.pick.mpi": (lambda _: raced(crashing(" ".join(EVERY[::-1])), command=["true", *EVERY]), []),
    "hpcsift.power": (from_files(samples.power, {"a.csv": made.rhythm(EVERY)}), EVERY),
    "hpcsift.power.compare": (from_files(samples.compare, {"a.power": made.power_recording(NAMES)}), NAMES),
    "hpcsift.numa": (numa, EVERY),
    "hpcsift.compress": (lambda _: samples.compress({name: np.zeros(50_000) for name in EVERY}), EVERY),
    "hpcsift.compress recorded": (from_files(samples.compress, written.mpi_recording([NAMES[2], *PLAIN])), PLAIN),
    "hpcsift.compress.bench": (lambda _: samples.measured(written.timed_codecs(ALL_IN_ONE)), []),
    "hpcsift.compress.simulate": (simulate, [ALL_IN_ONE]),
}


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


def visible(name):
    return name.partition("\x1b")[0]


def test_every_kind_of_result_is_tried():
    assert {name.split()[0] for name in CASES} == set(loading._CLASSES)


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("Use `a`, or `b c`.", ["Use ", "a", ", or ", "b c", "."]),
        ("Use `make -j `nproc``.", ["Use ", "make -j `nproc`", "."]),
        ("Use `n=`nproc` ./app` at `8`", ["Use ", "n=`nproc` ./app", " at ", "8", ""]),
        ("Use `it`s`.", ["Use `it`s`."]),
    ],
)
def test_a_command_keeps_its_own_backticks(text, parts):
    assert spans(text) == parts


@pytest.mark.parametrize("case", CASES)
def test_names_stay_text(case, tmp_path, cli):
    analysed, names = CASES[case]
    out = tmp_path / "out"
    page = Page(analysed(tmp_path / "<b>=$x^$[red]`a").save(out).read_text())
    assert (page.tags.count("script"), page.tags.count("b")) == (1, 0)
    assert [name for name in names if visible(name) not in page.text] == []

    drawn = "".join("".join(ElementTree.parse(path).getroot().itertext()) for path in (out / "figures").iterdir())
    assert "$x^2$" not in names or "$x^2$" in drawn or "$\\x^$" in drawn

    for path in (out / "tables").iterdir():
        with path.open(newline="") as file:
            cells = {cell for row in csv.reader(file) for cell in row}
        assert [cell for cell in cells if re.match(r"[=+@]|-\D", cell)] == [], path

    shown = cli("report", out)
    assert shown.code == 0
    assert "\x1b" not in shown.out + shown.err
    assert not names or any(visible(name) in shown.out for name in names)
    listed = [cell for row in hpcsift.load(out).report().table.rows for cell in row if isinstance(cell, str)]
    assert [cell for cell in listed if visible(cell)[:30] not in shown.out] == []
