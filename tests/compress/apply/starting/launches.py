"""Launching ring.c with the front preloaded, and with variables that may differ from rank to rank."""

import functools
import json
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from hpcsift.compress.apply.library import libraries
from tests.compress.record import jobs
from tests.compress.record.jobs import MPICH, OPEN_MPI
from tests.rigs.programs import program

HERE = Path(__file__).parent
MPIS = {"mpich": MPICH, "openmpi": OPEN_MPI}
# What each rank of ring.c sends.
RING_BYTES = 800_000
_BUILDS = tempfile.TemporaryDirectory()


@functools.cache
def front(mpi=MPICH):
    return libraries(program(f"mpicc{mpi}")).front


@functools.cache
def ring(mpi=MPICH):
    return jobs.build(HERE / "ring.c", Path(_BUILDS.name, f"ring{mpi}"), "-ldl", mpi=mpi)


@functools.cache
def library(source, compiler="mpicc"):
    return jobs.build(
        HERE / source, Path(_BUILDS.name, f"{Path(source).stem}.so"), "-shared", "-fPIC", compiler=compiler
    )


@functools.cache
def mpi_library(mpi):
    """The file, under the name by which it is loaded."""
    lines = jobs.run("ldd", ring(mpi)).stdout.splitlines()
    return Path(next(line.split()[2] for line in lines if line.strip().startswith("libmpi")))


def patched(source, folder, old, new):
    """A copy of a binary in which one text stands in place of another."""
    contents = source.read_bytes()
    assert old in contents
    folder.mkdir(exist_ok=True)
    copy = Path(shutil.copy(source, folder))
    copy.write_bytes(contents.replace(old, new.ljust(len(old), b"\0")))
    return copy


def named(**settings):
    return {f"HPCSIFT_COMPRESS_{name}": value for name, value in settings.items()}


class Outcome(NamedTuple):
    code: int
    printed: list[str]
    stderr: str
    stats: dict | None
    left_behind: list[Path]

    @property
    def lines(self):
        return [line for line in self.stderr.splitlines() if line.startswith("hpcsift: ")]


def launch(folder, *arguments, mpi=MPICH, command=None, everywhere=None, by_rank=({}, {}), before=()):
    """`by_rank` has each rank's own variables, and `before` the words that stand before the launcher."""
    (folder / "roll").mkdir(parents=True, exist_ok=True)
    shared = {"LD_PRELOAD": front(mpi), **named(CODEC="zstd", ROLL="roll", STATS="stats.json"), **(everywhere or {})}
    words = [program("timeout"), "--kill-after=5", "60", *before, program(f"mpiexec{mpi}")]
    for own in by_rank:
        assignments = [f"{name}={value}" for name, value in (shared | own).items()]
        words += ["-n", "1", "env", *assignments, *(command or [ring(mpi)]), *arguments, ":"]
    done = subprocess.run(
        words[:-1], cwd=folder, env=jobs.ENVIRONMENT, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    stats_path = folder / "stats.json"
    stats = json.loads(stats_path.read_text()) if stats_path.is_file() else None
    return Outcome(done.returncode, done.stdout.splitlines(), done.stderr, stats, list((folder / "roll").iterdir()))


def assert_ran(outcome, rights=2):
    assert outcome.code == 0, outcome.stderr
    assert outcome.printed.count("right") == rights, outcome.printed
    assert not outcome.left_behind


def assert_compressed(outcome, rights=2, coded_bytes=2 * RING_BYTES):
    assert_ran(outcome, rights)
    assert [line.endswith("times fewer bytes.") for line in outcome.lines] == [True], outcome.stderr
    assert outcome.stats["coded_bytes"] == coded_bytes, outcome.stats


def assert_plain(outcome, reason, is_active=False, rights=2):
    """The program was right, and the one line and the stats give this reason."""
    assert_ran(outcome, rights)
    assert outcome.lines == [f"hpcsift: nothing was compressed. {outcome.stats['reason']}"], outcome.stderr
    assert reason in outcome.stats["reason"], outcome.stderr
    assert (outcome.stats["active"], outcome.stats["coded_bytes"]) == (is_active, 0), outcome.stats
