"""Three processes save into one folder. The first stops between two of its moves, and lets the other two go.

Run with a folder, and "inside" or "outside" for where the processes work. Prints what each round left.
"""

import fcntl
import itertools
import json
import multiprocessing
import os
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from hpcsift.core.files.output import replacing

OUT = Path(sys.argv[1]) / "out"
NAMES = ("result.json", "report.html", "data/values", "figures/plot")
# A save of these files makes fewer moves than this.
ROUNDS = 15
# Far longer than a save takes that nothing holds up. A slow machine makes the test weaker, and never fails it.
PAUSE_S = 0.1
FORK = multiprocessing.get_context("fork")


@contextmanager
def saving(writer):
    """The block runs when the draft is written and is about to take its place."""
    with replacing(OUT, "kind") as draft:
        for name in NAMES:
            (draft / name).parent.mkdir(exist_ok=True)
            (draft / name).write_text(writer)
        yield


def one_round(stop_before_move):
    both_drafted = FORK.Barrier(2, timeout=60)
    go = FORK.Event()
    moves = itertools.count()

    def stop_once(event, _):
        if event == "os.rename" and next(moves) == stop_before_move:
            go.set()
            time.sleep(PAUSE_S)

    def first():
        with saving("first"):
            both_drafted.wait()
            sys.addaudithook(stop_once)

    def drafted_at_the_same_time():
        with saving("second"):
            both_drafted.wait()
            go.wait()

    def started_late():
        go.wait()
        with saving("third"):
            pass

    with saving("earlier"):
        pass
    processes = [FORK.Process(target=writer) for writer in (first, drafted_at_the_same_time, started_late)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
        go.set()
    return {
        "codes": [process.exitcode for process in processes],
        "writers": [(OUT / name).read_text() for name in NAMES],
        "left over": [path.name for path in OUT.parent.rglob(".hpcsift-*") if path.is_dir()],
    }


# Some parallel file systems have neither.
del fcntl.flock, fcntl.lockf
OUT.mkdir()
os.chdir(OUT if sys.argv[2] == "inside" else OUT.parent)
print(json.dumps([one_round(move) for move in range(ROUNDS)]))
