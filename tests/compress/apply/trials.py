"""Running a program plain, and under the layer of `compress run`."""

import json
from dataclasses import dataclass
from pathlib import Path

from tests.compress.record import jobs
from tests.compress.record.jobs import DEBIAN_MPICH, MPICH, OPEN_MPI
from tests.rigs import link
from tests.rigs.programs import program

PROGRAMS = Path(__file__).with_name("programs")
MPIS = {"openmpi": OPEN_MPI, "mpich4": DEBIAN_MPICH, "mpich5": MPICH}
# GCC takes MPICH's MPI_STATUSES_IGNORE for an array that is too short.
WARNINGS = ["-Wall", "-Wextra", "-Werror", "-Wno-stringop-overflow"]
# Open MPI's launcher has no limit of its own.
WITHIN_TIME = ["timeout", "--kill-after=10", "200"]

# The options of `compress run`, as its variables' names end. The first two force coding over shared memory.
ONE_CODEC = {"CODEC": "shuffle-zstd", "MIN_SIZE": 256}
STATED_LINK = {"LINK": 100_000_000, "MIN_SIZE": 256}
NO_OPTION = {}


@dataclass(frozen=True)
class Outcome:
    printed: str
    stats: dict


@dataclass(frozen=True)
class Trials:
    """For one MPI, whose programs' names end in `mpi`. `folder` takes what is built, and holds the export."""

    mpi: str
    folder: Path

    @property
    def exported(self):
        return self.folder / "export"

    def export(self):
        options = ["--mpicc", program("mpicc" + self.mpi), "--export", self.exported]
        _succeeded(jobs.run(program("hpcsift"), "compress", "run", *options))

    def build(self, name, *flags, compiler="mpicc"):
        """`name` is a file or a folder of C files in programs/."""
        source = PROGRAMS / name
        first, *others = sorted(source.glob("*.c")) or [source]
        target = self.folder / "".join([source.stem, *flags]).replace("/", "_")
        if not target.exists():
            warnings = WARNINGS if compiler == "mpicc" else []
            jobs.build(first, target, *others, *warnings, *flags, mpi=self.mpi, compiler=compiler)
        return target

    def plain(self, *command, ranks=2, **variables):
        """What the program prints without the layer."""
        return _succeeded(jobs.run(*WITHIN_TIME, *jobs.launch(ranks, *command, mpi=self.mpi), **variables)).stdout

    def compressed(self, *command, ranks=2, options=ONE_CODEC, rate=None, must_code=True, **variables):
        """It runs over a shaped link if there is a `rate`. With `must_code` it fails unless something was coded."""
        stats_path = self.folder / "stats.json"
        stats_path.unlink(missing_ok=True)
        for name, value in (options | {"STATS": stats_path}).items():
            variables[f"HPCSIFT_COMPRESS_{name}"] = str(value)
        job = [self.exported / "run", *jobs.launch(ranks, *command, mpi=self.mpi)]
        if rate:
            link.require()
            job = [link.SCRIPT, rate, *job]
            # A rank that gives its core to another test hardly waits for the link, and then codes nothing.
            variables["OMPI_MCA_mpi_yield_when_idle"] = "0" if ranks == 2 else "1"
        done = _succeeded(jobs.run(*WITHIN_TIME, *job, **variables))
        stats = json.loads(stats_path.read_text())
        assert stats["coded_bytes"] > 0 or not must_code, stats
        return Outcome(done.stdout, stats)


def _succeeded(done):
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr
    return done
