"""Everything that writes a file, struck at each of its steps in turn. Run with a folder; prints what each fault left.

A process is forked for every step, which is why this is not done inside pytest and its threads.
"""

import itertools
import json
import os
import resource
import shutil
import signal
import sys
import warnings
from pathlib import Path

from hpcsift.compress.cluster.describing import model
from hpcsift.core.errors import Error
from hpcsift.core.files.output import check_destination, replacing
from hpcsift.core.files.versions import write_versioned
from hpcsift.pick.runtime import history
from hpcsift.pick.runtime.tuner import Tuner
from hpcsift.threads import representatives

ROOT = Path(sys.argv[1])
PLACE, TRACE = ROOT / "place", ROOT / "run.prv"
STEPS = {"open", "os.mkdir", "os.rename", "os.remove", "os.rmdir"}
TUNERS = [Tuner({name: abs}) for name in ("earlier", "later")]


def folder(version):
    with replacing(PLACE / "out", "kind") as staging:
        (staging / "data").mkdir()
        for name in ("result.json", "data/a", f"data/only-{version}"):
            (staging / name).write_text(f"version {version} " * 20)


def working_folder(version):
    (PLACE / "out").mkdir(exist_ok=True)
    os.chdir(PLACE / "out")
    folder(version)


def few_threads(version):
    representatives.check(TRACE, PLACE / "few.prv")
    representatives.write(TRACE, PLACE / "few.prv", [f"1.{version + 1}.1"])


def winners(version):
    history.remember(PLACE / "history.json", history.Entry(history.Key("p", ("a",), 1, "", ""), "a", {"a": version}))


WRITERS = {
    "folder": folder,
    "working folder": working_folder,
    "representatives": few_threads,
    "history": winners,
    "timings": lambda version: TUNERS[version].save_timings(PLACE / "timings.csv"),
    "model and form": lambda version: model(
        ("cloud", "paper1")[version], output=PLACE / "m.toml", form=PLACE / "f.html"
    ),
    "metrics": lambda version: write_versioned(PLACE / "metrics.json", "kind", 1, {"version": version}),
}


def contents():
    files = {str(path.relative_to(PLACE)): path for path in PLACE.rglob("*") if path.is_file()}
    return {name: path.read_bytes() for name, path in files.items() if ".hpcsift-partial" not in name}


def in_a_child(write, fault, step):
    """0 if it wrote the new version, 1 if it said why not, 2 if it was interrupted, and negative if it was killed."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    steps, code = itertools.count(), 99
    try:
        if fault == "full disk":
            resource.setrlimit(resource.RLIMIT_FSIZE, (10**step, 10**step))
        else:
            number = signal.Signals[fault]
            sys.addaudithook(lambda event, _: event in STEPS and next(steps) == step and signal.raise_signal(number))
        write(1)
        code = 0
    except (Error, UserWarning):
        code = 1
    except KeyboardInterrupt:
        code = 2
    finally:
        os._exit(code)


def afresh(write, version):
    os.chdir(ROOT)
    shutil.rmtree(PLACE, ignore_errors=True)
    PLACE.mkdir()
    write(version)
    return contents()


def outcomes(write, fault):
    new = afresh(write, 1)
    for step in itertools.count():
        old = afresh(write, 0)
        if (code := in_a_child(write, fault, step)) == 0:
            return
        left = contents()
        if is_folder := (PLACE / "out/result.json").name in map(os.path.basename, old):
            check_destination(PLACE / "out", "kind")
        found = {
            "code": code,
            "untouched": left == old,
            "each file whole": all(text in (old.get(name), new.get(name)) for name, text in left.items()),
            "no mixed result": not is_folder or left in (old, new) or "out/result.json" not in left or _data_fits(left),
            "nothing lost": contents() in (old, new) if is_folder else left.keys() == old.keys(),
        }
        write(1)
        yield found | {"next run clean": contents() == new and not any(map(Path.is_dir, PLACE.rglob(".hpcsift-*")))}


def _data_fits(left):
    return left["out/result.json"] == left.get("out/data/a")


signal.signal(signal.SIGINT, signal.default_int_handler)
warnings.simplefilter("error", UserWarning)
TRACE.write_text("#Paraver (01/01/26 at 10:00):9_ns:1(2):1:2(1:1,1:1)\n1:1:1:1:1:0:5:1\n1:1:1:2:1:0:7:1\n")
for tuner in TUNERS:
    for _ in range(50):
        tuner(1)
faults = ("SIGINT", "SIGKILL", "full disk")
print(json.dumps({name: {fault: list(outcomes(write, fault)) for fault in faults} for name, write in WRITERS.items()}))
