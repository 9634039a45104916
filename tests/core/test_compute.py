import os
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

from hpcsift.core.compute import workers
from hpcsift.core.compute.bits import bytes_between, count_ones, load_word, trailing_zeros
from hpcsift.core.compute.compiling import source_key
from hpcsift.core.compute.kernel import kernel


def test_workers_keep_the_order_and_pass_on_an_error():
    assert workers.map(lambda number: number**2, range(50), 4, "") == [number**2 for number in range(50)]
    with pytest.raises(ZeroDivisionError):
        workers.map(lambda number: 1 / (number - 30), range(50), 4, "")


def test_the_default_count_respects_slurm(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    assert (workers.count(), workers.count(5)) == (1, 5)


@pytest.mark.parametrize(
    "importing", ["deep.callee import f", "deep import other, callee", "deep import (\n callee,\n)"]
)
def test_a_changed_callee_changes_the_key_of_the_cache(saved, tmp_path, importing):
    caller = saved(f"from hpcsift.{importing}\n", "caller.py")
    keys = []
    for source in ("def f(): return 1", "def f(): return 2"):
        saved(source, "deep/callee.py")
        source_key.cache_clear()
        keys.append(source_key(caller, tmp_path))
    assert keys[0] != keys[1]


@pytest.mark.parametrize(("cache", "compilations"), [("cache", 1), ("input.csv/cache", 2)])
def test_a_first_run_says_that_it_compiles_and_works_with_nothing_writable(saved, tmp_path, cache, compilations):
    saved("a file, in which no folder can be made")
    script = (
        "import numpy as np; from hpcsift.cli.display import StderrDisplay; from hpcsift.core.compute import progress\n"
        "from hpcsift.power.rhythm.sifting import _change\n"
        "with progress.shown_on(StderrDisplay()): print(_change(np.ones(4), np.zeros(4)))"
    )
    environment = {**os.environ, "HPCSIFT_CACHE": str(tmp_path / cache)}
    runs = [
        subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
        for _ in range(2)
    ]
    assert [run.stdout for run in runs] == ["1.0\n"] * 2
    assert sum("Compiling" in run.stderr for run in runs) == compilations


RENAMED = """
import inspect, sys
from numba.core import caching, dispatcher

source = inspect.getsource(caching).replace(f"self.{sys.argv[1]}.", "self._other.")
exec(source.replace(f"self.{sys.argv[1]} =", "self._other ="), vars(caching))
dispatcher.FunctionCache = caching.FunctionCache

from hpcsift.core.compute.kernel import kernel

@kernel
def double(value):
    return 2 * value

print(double(21))
"""


@pytest.mark.parametrize("private_name", ["_impl", "_cache_file"])
def test_a_numba_with_other_private_names_runs_uncached(saved, tmp_path, private_name):
    environment = {**os.environ, "HPCSIFT_CACHE": str(tmp_path / "cache")}
    command = [sys.executable, saved(RENAMED, "renamed.py"), private_name]
    ran = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert ran.stdout == "42\n", ran.stderr
    assert [path for path in (tmp_path / "cache").rglob("*") if path.is_file()] == []


@kernel
def facts(data, at):
    word = load_word(data, at)
    return word, bytes_between(data, at, 48, 200), trailing_zeros(word), count_ones(word)


def test_machine_words_equal_pythons_integers():
    data = np.random.default_rng(0).integers(0, 256, 100, dtype=np.uint8)
    for at in range(30):
        word = int.from_bytes(data[at : at + 8], "little")
        mask = sum(1 << place for place in range(64) if 48 <= data[at + place] <= 200)
        assert facts(data, at) == (word, mask, (word & -word).bit_length() - 1, word.bit_count())


@pytest.mark.parametrize("count", [2, 3])
def test_a_busy_caller_counts_as_one_of_the_workers(count):
    def work(item):
        time.sleep(0.002)
        return item, threading.get_ident()

    items, threads = zip(*workers.stream(work, range(20), count, is_caller_busy=True), strict=True)
    assert items == tuple(range(20))
    assert len(set(threads)) <= count - 1


def test_stand_ins_work_until_their_allowance_is_spent():
    script = (
        "import sys, numpy as np; from hpcsift.pick import estimate\n"
        "for _ in range(3): estimate(np.ones((100, 40)), 'robust'); print('numba' in sys.modules)"
    )
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert ran.stdout.split() == ["False", "False", "True"]
