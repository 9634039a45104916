"""How soon the command answers, as a multiple of the time that Python takes to import numpy."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.timing import COMMAND, DATA, in_turn

PICK = ["pick", DATA / "pick/hyperfine/1brc_two.json"]
POWER = ["power", DATA / "power/smi/rtx3090_step.csv"]
THREADS = ["threads", DATA / "threads/epoch/epoch_16proc.prv.gz"]


def _run(command: list[str | Path], **variables: str) -> None:
    subprocess.run(command, env=os.environ | variables, check=True, capture_output=True)


def _import_numpy() -> None:
    _run([sys.executable, "-c", "import numpy"])


def _answer(*arguments: str | Path) -> None:
    _run([*COMMAND, *arguments])


def _answer_with_empty_cache(*arguments: str | Path) -> None:
    with tempfile.TemporaryDirectory() as cache:
        _run([*COMMAND, *arguments], HPCSIFT_CACHE=cache)


def _answer_with_page(*arguments: str | Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        _answer(*arguments, "-o", Path(folder, "result"))


def _show(name: str, ours: float, numpy: float, target: float) -> None:
    verdict = "met" if ours / numpy <= target else "MISSED"
    print(
        f"{name}: {ours:.3f} s; import numpy: {numpy:.3f} s; {ours / numpy:.1f}x its time (target {target}x, {verdict})"
    )


def help_text() -> None:
    ours, numpy = in_turn(partial(_answer, "--help"), _import_numpy, rounds=21)
    _show("hpcsift --help", ours, numpy, 3)


def answers() -> None:
    if not DATA.is_dir():
        print("The real files are absent. HPCSIFT_DATA names their folder.")
        return
    rows = [
        ("pick on six times", partial(_answer, *PICK), 6),
        ("  with an empty cache", partial(_answer_with_empty_cache, *PICK), 8),
        ("power on a log of nvidia-smi", partial(_answer, *POWER), 10),
        ("threads on EPOCH's 16 ranks", partial(_answer, *THREADS), 10),
        ("  with its page", partial(_answer_with_page, *THREADS), 22),
        ("  without the page, with an empty cache", partial(_answer_with_empty_cache, *THREADS), 60),
    ]
    numpy, *times = in_turn(_import_numpy, *(work for _, work, _ in rows), rounds=9)
    for (name, _, target), ours in zip(rows, times, strict=True):
        _show(name, ours, numpy, target)


BENCHMARKS = (help_text, answers)
