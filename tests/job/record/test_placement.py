"""Where a job's pages lie, in a guest with four NUMA nodes and a copy of this Python for the watcher."""

import compileall
import io
import shutil
import subprocess
import sys
import tarfile
from base64 import b64decode
from pathlib import Path
from py_compile import PycInvalidationMode

import pytest

import hpcsift
from hpcsift import job
from hpcsift.recording.job.folder import Header
from hpcsift.recording.job.library import library
from tests.job.record.running import PROGRAMS, compiled
from tests.rigs.qemu import Node, in_guest

# It prints each module's name and file.
LIST_MODULES = """
import sys, runpy, encodings.ascii, hpcsift.recording.job.watcher.__main__, hpcsift.recording.job.watcher.watching
for name, module in list(sys.modules.items()):
    if getattr(module, "__file__", None) and module.__spec__ and module.__spec__.name == name:
        print(name, module.__file__)
"""
# The watcher's first look must not find the pages half touched.
LATE_PYTHON = """#!/bin/sh
until [ -e /work/serial.touched ] && [ -e /work/parallel.touched ]; do sleep 0.1; done
exec /work/python "$@"
"""
RECORD = """
echo 0 >/proc/sys/kernel/numa_balancing; echo never >/sys/kernel/mm/transparent_hugepage/enabled; mkdir -p /dev/shm
export PYTHONHOME=/work PYTHONPATH=/work/modules LD_LIBRARY_PATH=/work OMP_PROC_BIND=true
export HPCSIFT_JOB=/work/out HPCSIFT_JOB_TOKEN=a1 HPCSIFT_JOB_PYTHON=/work/late_python
hostname guest
for way in serial parallel; do
    LD_PRELOAD=/work/library.so timeout 300 ./$way $way $way.touched out/hosts/guest.snapshot &
done
wait; tar c out | base64
"""


def copy_python(folder):
    """Only what the watcher imports, and compiled, since the guest is slow."""
    interpreter = Path(sys.executable).resolve()
    shutil.copy(interpreter, folder / "python")
    for shared in interpreter.parents[1].glob("lib/libpython3*.so.*"):
        shutil.copy(shared, folder)
    listed = subprocess.run([sys.executable, "-c", LIST_MODULES], capture_output=True, text=True, check=True).stdout
    for name, file in (line.split(" ", 1) for line in listed.splitlines()):
        source = Path(file)
        package = name.split(".") if source.stem == "__init__" else name.split(".")[:-1]
        target = folder.joinpath("modules", *package, source.name)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, target)
    shutil.copy(Path(hpcsift.__file__).with_suffix(".pyi"), folder / "modules/hpcsift")
    compileall.compile_dir(folder / "modules", quiet=1, invalidation_mode=PycInvalidationMode.UNCHECKED_HASH)


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """Two programs side by side, which share the watcher and its slow start. They end at its first snapshot."""
    folder = tmp_path_factory.mktemp("work")
    copy_python(folder)
    (folder / "late_python").write_text(LATE_PYTHON)
    (folder / "late_python").chmod(0o755)
    shutil.copy(library(), folder / "library.so")
    shutil.copy(compiled("gcc", PROGRAMS / "touching.c", folder / "serial", "-fopenmp"), folder / "parallel")
    (folder / "out/hosts").mkdir(parents=True)
    (folder / "out/job.json").write_text(Header(["sh"], token="a1", exit_code=0).text())
    scratch = tmp_path_factory.mktemp("guest")
    (outcome,) = in_guest(folder, {"record": RECORD}, [Node()] * 4, scratch).values()
    assert outcome.code == 0, outcome.err
    with tarfile.open(fileobj=io.BytesIO(b64decode(outcome.out))) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(scratch)
    return job.read(scratch / "out")


def rank_of(way, recorded):
    return recorded.ranks.filter(program=way)["rank"].item()


def test_serial_initialisation_puts_the_pages_on_one_node_and_parallel_on_all(recorded):
    serial, parallel = (recorded.pages.filter(rank=rank_of(way, recorded)) for way in ("serial", "parallel"))
    assert serial["page_share"].max() > 0.85
    assert parallel["page_share"].to_list() == pytest.approx([0.25] * 4, abs=0.1)
    assert (serial["cpu_share"] > 0.05).sum() == 4


def test_only_serial_initialisation_is_a_finding(recorded):
    (finding,) = (finding for finding in job.analyze(recorded).findings if finding.code == "placement")
    assert finding.ranks == (rank_of("serial", recorded),)
