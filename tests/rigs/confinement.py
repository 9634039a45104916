"""The command as a process of its own, under what a computing centre does to it."""

import subprocess
import sys

from tests.rigs.programs import lacking, program

HPCSIFT = [sys.executable, "-m", "hpcsift"]
# A login node's pools, and its cap in KiB.
LOGIN_NODE = "export POLARS_MAX_THREADS=64 MALLOC_ARENA_MAX=512; ulimit -v 4000000"


def after(script, *command, wrapper=(), timeout=600, **options):
    """Run a command from a shell that has first run `script`."""
    return subprocess.run(
        [*wrapper, "sh", "-ec", f'{script}\nexec "$@"', "sh", *map(str, command)],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=timeout,
        **options,
    )


def with_own_mounts(script, *command, **options):
    """The same in a mount namespace. Where users may have none, a user's test is skipped, and CI's fails."""
    wrapper = [program("unshare"), "--map-root-user", "--mount"]
    if (trial := after("mount -t tmpfs none /mnt", "true", wrapper=wrapper)).returncode:
        lacking(trial.stderr.strip())
    return after(script, *command, wrapper=wrapper, **options)
