"""Every command and piece of Python outside the manual's walks runs, a page at a time and in the order written."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import nullcontext

import pytest

from tests.docs import inputs
from tests.docs.walks import PAGES
from tests.rigs import link
from tests.rigs.mpi import ROOT
from tests.rigs.programs import SCRIPTS, program
from tests.rigs.sysfs import sysfs

COMMAND = re.compile(r"(?:[A-Z_]+=\S+ )*(?:hpcsift|mpiexec|srun|gcc|make CC|examples/|placed/|compressing/)\S* .*")
# This machine has no sensors, and a test no time for idling or long solves.
SHORTCUTS = {
    "power record": "power record --sysfs sys --idle 50ms",
    "pick run": "pick run --rounds 3",
    "tfqmr.py": "tfqmr.py --size 12 --solves 2",
    "bench --network": "bench --network --quick",
    "./solver.rec": "./solver.rec 64 1",
}


def parts(page):
    """The page's commands, and its Python. A synopsis has brackets, and is neither."""
    text = PAGES[page].read_text()
    shell = re.findall(r"^    (.*)", re.sub(r"```.*?```", "", text, flags=re.S), re.M)
    fenced = re.findall(r"^(.*)$", "".join(re.findall(r"```sh\n(.*?)```", text, re.S)), re.M)
    commands = sorted(
        (line for line in shell + fenced if COMMAND.fullmatch(line) and "[--" not in line), key=text.index
    )
    return commands, re.findall(r"```python\n(.*?)```", text, re.S)


def run(command, folder):
    environment = {
        **os.environ,
        "PATH": os.pathsep.join([str(folder / "bin"), str(SCRIPTS), os.environ["PATH"]]),
        "MPIR_CVAR_ENABLE_HEAVY_YIELD": "1",
        "MPIEXEC_TIMEOUT": "240",
        "OMP_NUM_THREADS": "2",
    }
    done = subprocess.run(
        command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300
    )
    assert (done.returncode, "Traceback" in done.stderr) == (0, False), f"{command[-1]}\n{done.stderr}"


@pytest.mark.parametrize("page", [page for page in PAGES if any(parts(page))])
def test_the_page_runs(page, tmp_path):
    commands, python = parts(page)
    for name in ("gcc", "make", "mpiexec", "gzip", "xz"):
        if any(f"{name} " in command for command in commands):
            program(name)
    if any("shaped-link" in command for command in commands):
        link.require()
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / "bin").mkdir()
    inputs.script(tmp_path / "bin/srun", 'exec "$@"')
    inputs.FILES.get(page, lambda _: None)(tmp_path)
    with sysfs(tmp_path / "sys") if page == "power" else nullcontext():
        for command in commands:
            for written, quicker in SHORTCUTS.items():
                command = command.replace(written, quicker)
            run(["sh", "-c", command], tmp_path)
    if python:
        code = "\n".join(["import hpcsift, numpy as np", inputs.NAMES.get(page, ""), *python])
        run([sys.executable, "-c", code], tmp_path)


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_somewhere(page):
    broken = []
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page].read_text()):
        path = PAGES[page].parent / target if target else PAGES[page]
        titles = re.findall(r"^#+ (.*)", path.read_text(), re.M) if anchor and path.exists() else []
        if not path.exists() or (
            anchor and anchor not in {re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles}
        ):
            broken.append(f"{target}#{anchor}")
    assert broken == []
