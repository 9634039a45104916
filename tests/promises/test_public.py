"""A program written against an earlier version keeps working."""

import pytest

from tests.promises import surface
from tests.promises.results import results


def promised(kind):
    return {line for line in surface.LIST.read_text().splitlines() if line.startswith(f"{kind} ")}


def check(found, kind):
    assert sorted(promised(kind) - found) == [], "these promises are broken"
    assert sorted(found - promised(kind)) == [], "add these with: python -m tests.promises.surface"


def test_the_public_names_and_their_arguments():
    pytest.importorskip("mpi4py")
    check(set(surface.names()), "name")


def test_the_commands_and_their_flags():
    check(set(surface.commands()), "command")
    check(set(surface.flags()), "flag")


def test_the_keys_of_every_result(tmp_path):
    check(set(surface.keys(results(tmp_path))), "key")
