import errno
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

from hpcsift.recording.building import NATIVE
from tests.rigs.programs import program


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout


@pytest.fixture(scope="module")
def user(tmp_path_factory):
    target = tmp_path_factory.mktemp("base") / "uses_base"
    parts = [NATIVE / "base" / f"{name}.c" for name in ("exec", "folder", "journal", "sites", "support", "table")]
    flags = ["-g", "-Wall", "-Wextra", "-Werror", "-pthread", "-Wl,--build-id", f"-I{NATIVE}"]
    output_of(program("gcc"), *flags, "-o", target, Path(__file__).with_name("uses_base.c"), *parts, "-ldl")
    return target


def numbers_in(folder):
    numbers = np.fromfile(folder / "numbers", "<u8", offset=56)[::3]
    return numbers[numbers != 0].tolist()


def names_in(folder):
    return {path.name for path in folder.iterdir()}


def test_what_threads_append_at_once_outlives_a_kill(user, tmp_path):
    assert subprocess.run([user, tmp_path, "threads"], timeout=120).returncode == -signal.SIGKILL
    assert sorted(numbers_in(tmp_path / "process")) == list(range(1, 80_001))


def test_a_limit_on_file_size_leaves_a_note_and_raises_no_signal(user, tmp_path):
    assert output_of(user, tmp_path, "limit") == "written 0, errno kept 1"
    whole_segments = (100_000 - 56) // (24 * 256)
    assert numbers_in(tmp_path / "process") == list(range(1, whole_segments * 256 + 1))
    assert names_in(tmp_path / "process") >= {f"error-{errno.EFBIG}-numbers", f"error-{errno.EFBIG}-text"}


def test_a_forked_child_starts_from_its_parents_records_and_leaves_them_alone(user, tmp_path):
    output_of(user, tmp_path, "fork")
    assert numbers_in(tmp_path / "process") == [1, 3]
    assert numbers_in(tmp_path / "child") == [1, 2]


def test_the_table_finds_what_was_added_and_not_removed(user, tmp_path):
    assert output_of(user, tmp_path, "table") == "20000 15000 0"


def test_sites_are_those_that_binutils_know(user, tmp_path):
    (tmp_path / "link").symlink_to(user)
    functions = []
    for line in output_of(tmp_path / "link", tmp_path, "sites").splitlines():
        path, build_id, offset = line.split()
        assert path == str(user.resolve())
        assert f"Build ID: {build_id}\n" in output_of(program("readelf"), "-n", path)
        functions.append(output_of(program("addr2line"), "-f", "-e", path, offset).split()[0])
    assert functions == ["inner", "main"]


@pytest.mark.parametrize(
    ("mode", "printed", "notes"),
    [
        ("execlp", "one two\n", {"exec"}),
        ("execle", "ONLY=this\n", {"exec"}),
        ("failed-exec", "No such file or directory", set()),
    ],
)
def test_only_an_exec_that_succeeds_leaves_a_note(user, tmp_path, mode, printed, notes):
    assert output_of(user, tmp_path, mode) == printed
    assert names_in(tmp_path / "process") == notes
