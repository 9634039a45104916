"""Building, recording and placing small programs, through the installed command."""

import os
import subprocess
from pathlib import Path

from hpcsift.numa.plan import Plan, Rule
from tests.rigs.programs import program

EXAMPLES = Path(__file__).parents[2] / "examples" / "numa"
COMPILERS = {".c": ("cc", "gcc"), ".cpp": ("c++", "g++"), ".f90": ("fortran", "gfortran")}


def call(*command, cwd=None, **variables):
    """More threads than cores must not spin."""
    environment = {**os.environ, "OMP_NUM_THREADS": "4", "OMP_WAIT_POLICY": "passive"}
    environment |= {name: str(value) for name, value in variables.items()}
    words = list(map(str, command))
    return subprocess.run(
        words, cwd=cwd, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=240
    )


def numa(*arguments, **options):
    return call(program("hpcsift"), "numa", *arguments, **options)


def succeeded(done):
    assert done.returncode == 0, done.stderr
    return done


def build(source, output, *flags, hooks=False, **variables):
    """Warnings fail it, those that our flags would cause too."""
    verb, compiler = COMPILERS[source.suffix]
    driver = [program("hpcsift"), "numa", verb] if hooks and program(compiler) else [program(compiler), "-g"]
    command = [*driver, "-O2", "-Wall", "-Wextra", "-fopenmp", f"-I{EXAMPLES}", source, *flags, "-o", output]
    assert not succeeded(call(*command, cwd=output.parent, **variables)).stderr
    return output


def site(source, text):
    """The name of the one line that holds the text."""
    (number,) = (at for at, line in enumerate(source.read_text().splitlines(), 1) if text in line)
    return f"{source.name}:{number}"


def rule(name, nodes, along="offset", start=0.0, end=1.0, period=None, **others):
    facts = {"pages": 1, "gain": 1, "gain_share": 0.1, "bindable": True} | others
    return Rule(name, name, along, start, end, tuple(nodes), period, **facts)


def plan_of(*rules, **others):
    facts = {"verdict": "place", "nodes": 1, "threads": 4, "binding": "close", "page_size_bytes": 4096} | others
    return Plan(rules=rules, **facts)


def saved_plan(folder, *rules, **others):
    (folder / "plan.json").write_text(plan_of(*rules, **others).to_json())
    return folder / "plan.json"
