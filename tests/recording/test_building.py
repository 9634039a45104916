"""Building C parts, and using them from a cache, an export or a build system."""

import ctypes
from pathlib import Path

import pytest

import hpcsift
from hpcsift.recording.building import built
from tests.recording.plans import plan_for
from tests.rigs import native
from tests.rigs.programs import program

SOURCE = """#include <stdlib.h>
int main(void) {
    char *volatile data = malloc(1 << 20); /* the site */
    for (int at = 0; at < 1 << 20; at += 64) ((volatile char *)data)[at] = 1;
}
"""


@pytest.mark.parametrize("kept_bytes", [0, 12_000])
def test_a_cached_library_that_was_cut_is_built_again(saved, tmp_path, monkeypatch, kept_bytes):
    monkeypatch.setenv("HPCSIFT_CACHE", str(tmp_path / "cache"))
    recipe = ("part.so", [saved("int answer(void) { return 42; }\n", "part.c")], [program("cc")], ["-shared"])
    library = built(*recipe)
    whole = library.read_bytes()
    assert len(whole) > kept_bytes
    library.write_bytes(whole[:kept_bytes])
    assert built(*recipe).stat().st_size == len(whole)
    assert ctypes.CDLL(built(*recipe)).answer() == 42


@pytest.fixture
def placed(saved, tmp_path):
    """A plan, and the program that it is for."""
    source = saved(SOURCE, "job.c")
    plan = plan_for(source, tmp_path)
    return plan, native.build(source, tmp_path / "job")


@pytest.mark.parametrize("way", ["with CDPATH", "through a link", "a:b", "a b", "$LIB;c"])
def test_the_exported_script_places_the_pages_however_it_is_reached(placed, tmp_path, way):
    plan, job = placed
    name = "export" if way in ("with CDPATH", "through a link") else way
    native.succeeded(native.numa("run", plan, "--export", tmp_path / name, "--", job))
    (tmp_path / "elsewhere" / name).mkdir(parents=True)
    script = Path(name, "run")
    if way == "through a link":
        script = tmp_path / "elsewhere" / "link"
        script.symlink_to(Path("..", name, "run"))
    variables = {"CDPATH": tmp_path / "elsewhere", "HPCSIFT_PLACE_CHECK": 1, "HPCSIFT_CACHE": tmp_path / "cache"}
    for _ in range(2):
        ran = native.succeeded(native.call(script, job, cwd=tmp_path, **variables))
        assert "(100.0%) are on their nodes" in ran.stderr


def test_without_a_compiler_the_program_runs_unplaced_and_one_warning_says_why(placed, tmp_path):
    plan, job = placed
    ran = native.succeeded(native.numa("run", plan, "--", job, PATH=tmp_path))
    assert ran.stderr.startswith("warning: the program runs unplaced")
    assert ("C compiler" in ran.stderr, ran.stderr.count("\n")) == (True, 1)


def test_a_run_in_which_our_variables_did_not_reach_the_program_says_so(placed, saved):
    plan, job = placed
    script = saved('exec env -i "$1"\n', "remote.sh")
    ran = native.succeeded(native.numa("run", plan, "--", "sh", script, job))
    assert ran.stderr.startswith("warning: nothing was placed")
    assert "put hpcsift after the launcher" in ran.stderr


def test_a_program_with_a_sanitizer_runs_unplaced(placed, tmp_path):
    native.require_address_sanitizer()
    plan, _ = placed
    job = native.build(tmp_path / "job.c", tmp_path / "checked", "-fsanitize=address")
    ran = native.succeeded(native.numa("run", plan, "--check", "--", job, ASAN_OPTIONS="detect_leaks=0"))
    assert "built with AddressSanitizer" in ran.stderr


@pytest.mark.parametrize("named_in", ["a definition", "the environment"])
def test_cmake_builds_a_recordable_program_of_three_languages(saved, tmp_path, named_in):
    for compiler in ("gcc", "g++", "gfortran"):
        program(compiler)
    saved("project(job C CXX Fortran)\nadd_executable(job job.cpp part.c part.f90)\n", "CMakeLists.txt")
    source = saved(SOURCE.replace("= malloc", "= (char *)malloc"), "job.cpp")
    saved("int in_c(int *value) { return *value; }\n", "part.c")
    saved("subroutine in_fortran(value)\nvalue = 1\nend\n", "part.f90")
    compilers = [program(f"hpcsift-{verb}") for verb in ("cc", "c++", "fortran")]
    definitions = [
        f"-DCMAKE_{name}_COMPILER={path}" for name, path in zip(("C", "CXX", "Fortran"), compilers, strict=True)
    ]
    variables = {}
    if named_in == "the environment":
        definitions = []
        variables = dict(zip(("CC", "CXX", "FC"), compilers, strict=True))
    for arguments in (["-B", "build", *definitions], ["--build", "build"]):
        native.succeeded(native.call(program("cmake"), *arguments, cwd=tmp_path, **variables))
    native.succeeded(native.numa("record", "-o", tmp_path / "trace", "--", tmp_path / "build" / "job"))
    assert native.site(source, "the site") in hpcsift.numa.analyze(tmp_path / "trace", nodes=2).sites["site"].to_list()
