"""A user's program gets the environment that hpcsift was started with."""

import json
import os

from tests.rigs.native import call, succeeded
from tests.rigs.programs import program

# Eight tasks of 0.1 s. They sleep, so eight threads need no eight cores.
SLEEPERS = """
#include <unistd.h>
int main(void) {
#pragma omp parallel for
    for (int task = 0; task < 8; task++) usleep(100000);
}
"""


def test_pick_run_times_an_openmp_program_with_the_threads_that_were_asked_for(saved, tmp_path):
    succeeded(call(program("gcc"), "-fopenmp", saved(SLEEPERS, "sleepers.c"), "-o", tmp_path / "sleepers"))
    arguments = ["pick", "run", "./sleepers", "sleep 0.4", "--rounds", "5", "--json"]
    ran = succeeded(call(program("hpcsift"), *arguments, cwd=tmp_path, OMP_NUM_THREADS=8))
    assert json.loads(ran.stdout)["groups"][0]["winner"] == "./sleepers"


def test_a_command_leaves_the_environment_of_its_process_as_it_was(cli, saved, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "5")
    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    before = dict(os.environ)
    assert cli("pick", saved("name,time_s\n" + "a,1\nb,2\n" * 5)).code == 0
    assert dict(os.environ) == before
