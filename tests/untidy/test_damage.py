"""Whatever happens to a file, the answer is a result or an hpcsift.Error."""

import importlib
import itertools
import random
import re

import pytest

import hpcsift
from hpcsift import loading
from hpcsift.core.files.formats import detect
from hpcsift.report import terminal
from tests.untidy.damage import WAYS, damaged
from tests.untidy.samples import INPUTS, RESULTS, SAMPLES, lay_out

ANALYSES = ("threads", "pick", "power", "numa", "compress")
ROUNDS = 3


def formats_of(analysis):
    return importlib.import_module(f"hpcsift.{analysis}.reading").FORMATS


def files_of(name):
    if "otf2" in name:
        pytest.importorskip("otf2")
    return SAMPLES[name].files()


def test_every_format_has_a_sample():
    registered = {f"{analysis}/{known.name}" for analysis in ANALYSES for known in formats_of(analysis)}
    assert registered - {name.split()[0] for name in INPUTS} == set()
    assert set(RESULTS) == set(loading._CLASSES)


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_file_gives_a_result_or_an_error(name, tmp_path):
    files, use = files_of(name), SAMPLES[name].use
    whole = lay_out(files, tmp_path / "whole")
    use(whole)
    analysis, _, format = name.split()[0].partition("/")
    if name in INPUTS and whole.is_file() and format in {known.name for known in formats_of(analysis)} - {"raw"}:
        assert detect(whole, formats_of(analysis)).name == format
    for way, turn in itertools.product(WAYS, range(ROUNDS)):
        case = f"{way.__name__}-{turn}"
        path = lay_out(damaged(files, way, random.Random(name + case)), tmp_path / case)
        try:
            result = use(path)
        except hpcsift.Error:
            continue
        if hasattr(result, "report"):
            assert terminal.text(result.report()), path
            assert result.to_dict()["verdict"] == result.verdict
            assert name in RESULTS or not re.search(r"(?<![\w-])(nan|inf)(?![\w:])", result.summary), path
