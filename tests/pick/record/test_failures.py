import pytest

from hpcsift.pick.record.failures import cause

RULE = "-" * 74
ABORTED = f"{RULE}\nMPI_ABORT was invoked on rank 1 in communicator MPI_COMM_WORLD\nwith errorcode 7.\n\nNOTE\n{RULE}\n"


@pytest.mark.parametrize(
    ("output", "line"),
    [
        (ABORTED, "MPI_ABORT was invoked on rank 1 in communicator MPI_COMM_WORLD with errorcode 7"),
        (f"ERROR: Lost atoms\nLast command: run 9\n{ABORTED}", "ERROR: Lost atoms"),
        (f"{RULE}\nProgram: gmx\n\nFatal error:\nNo domains fit.\n{RULE}\n{ABORTED}", "Fatal error: No domains fit"),
        ("[n1:7] *** An error occurred\n[n1:7] *** MPI_ERR_RANK: invalid\n[n1:7] *** abort", "MPI_ERR_RANK: invalid"),
        ("KeyError: 1\n\nDuring handling:\n  File 'a'\nOSError: full\nsrun: error: n1: task 0", "OSError: full"),
        (
            "Fortran runtime error: End of file\n\nError termination. Backtrace:\n#0  0x7f",
            "Fortran runtime error: End of file",
        ),
        ("step 1 error 0.01\nsh: 1: ./app: not found\ncleaning up", "sh: 1: ./app: not found"),
        ("Assertion failed in file x.c: n > 0\nAbort(1): Internal error", "Assertion failed in file x.c: n > 0"),
        ("xz: unknown option\nxz: Try `xz --help'.", "xz: unknown option"),
        (f"{RULE}\nstep time\n{RULE}\n\x1b[31mdiverged\x1b[0m\n{RULE}", "diverged"),
    ],
)
def test_a_failure_is_quoted_by_its_error_line(output, line):
    assert cause(1, output) == f"exit code 1: {line}"


def test_a_silent_failure_is_named_by_its_code_or_signal():
    assert (cause(3, "\n"), cause(-11, "")) == ("exit code 3", "signal 11 (Segmentation fault)")
