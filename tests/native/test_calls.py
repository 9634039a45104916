"""The table of MPI calls, as a library that is built without mpi.h reads it."""

import re
import subprocess

from hpcsift.recording.building import NATIVE
from tests.rigs.programs import program

LISTER = r"""
#include "mpi/signatures.h"
#include <stdio.h>
#define AS_WORD(type, name) 0
#define CALL(Name, name, SIGNATURE, FORM, SINCE, COUNTS) \
    printf("MPI_%s mpi_%s %zu %s\n", #Name, #name, sizeof((char[]){SIGNATURE(AS_WORD) FORM(AS_WORD)}), #COUNTS);
int main(void) {
#include "mpi/calls.h"
}
"""


def test_names_and_numbers_of_arguments_are_those_of_an_mpi_4_header(tmp_path):
    (tmp_path / "lister.c").write_text(LISTER)
    subprocess.run([program("gcc"), f"-I{NATIVE}", "-o", tmp_path / "lister", tmp_path / "lister.c"], check=True)
    rows = subprocess.run([tmp_path / "lister"], capture_output=True, text=True, check=True).stdout.splitlines()
    preprocess = [program("mpicc"), "-E", "-xc", "-"]
    header = subprocess.run(preprocess, input="#include <mpi.h>", capture_output=True, text=True, check=True).stdout
    prototypes = dict(re.findall(r"\bint (MPI_\w+)\(([^)]*)\)", header))
    assert len(rows) > 90
    for row in rows:
        c_name, fortran_name, arguments, counts = row.split()
        assert fortran_name == c_name.lower()
        assert int(arguments) == len(prototypes[c_name].split(",")), c_name
        assert (counts == "LARGE") == (f"{c_name}_c" in prototypes), c_name
