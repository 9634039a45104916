"""How soon the command answers."""

import subprocess
import sys

from benchmarks.timing import COMMAND, in_turn


def help_text() -> None:
    ours, theirs = in_turn(
        lambda: subprocess.run([*COMMAND, "--help"], check=True, stdout=subprocess.DEVNULL),
        lambda: subprocess.run([sys.executable, "-c", "import numpy"], check=True),
        rounds=21,
    )
    print(
        f"hpcsift --help: {ours:.3f} s; import numpy: {theirs:.3f} s; {ours / theirs:.2f}x its time (target 3x at most)"
    )


BENCHMARKS = (help_text,)
