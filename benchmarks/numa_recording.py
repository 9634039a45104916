"""What recording costs: the example stencil at -O2 on one thread, beside its normal build."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from benchmarks.timing import COMMAND, in_turn
from hpcsift.core.words import si, significant

STENCIL = Path(__file__).parents[1] / "examples" / "numa" / "stencil.c"
SIDE, STEPS = 4096, 20
MOST_SLOWDOWN = 15


def _call(*command: object) -> None:
    environment = {**os.environ, "OMP_NUM_THREADS": "1"}
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL, env=environment)


def slowdown() -> None:
    """Whole commands, so the recorded time includes starting Python and naming the sites."""
    with tempfile.TemporaryDirectory() as scratch:
        plain, hooked, output = (Path(scratch, name) for name in ("plain", "hooked", "recording"))
        _call("gcc", "-O2", "-g", "-fopenmp", STENCIL, "-o", plain)
        _call(*COMMAND, "numa", "cc", "-O2", "-fopenmp", STENCIL, "-o", hooked)

        def record() -> None:
            shutil.rmtree(output, ignore_errors=True)
            _call(*COMMAND, "numa", "record", "-q", "-o", output, "--", hooked, SIDE, STEPS)

        normal, recorded = in_turn(lambda: _call(plain, SIDE, STEPS), record, rounds=3)
    verdict = "met" if recorded <= MOST_SLOWDOWN * normal else "MISSED"
    print(
        f"Recording counts, stencil of {SIDE} x {SIDE}, {STEPS} steps: {si(recorded, 's')}; normal build: "
        f"{si(normal, 's')}; {significant(recorded / normal)}x as long (target at most {MOST_SLOWDOWN}x, {verdict})"
    )


BENCHMARKS = (slowdown,)
