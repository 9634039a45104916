"""A Dask scheduler and its workers on loopback, each a process of its own."""

import subprocess
import sys
from contextlib import contextmanager

import pytest


class Cluster:
    def __init__(self, folder):
        self.folder, self.file, self.processes = folder, folder / "scheduler.json", []
        self.scheduler = self._start("scheduler", "--port", "0", "--dashboard-address", "127.0.0.1:0")

    def add_worker(self):
        return self._start("worker", "--nthreads", "1", "--no-nanny", "--dashboard-address", "127.0.0.1:0")

    def _start(self, role, *flags):
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", "--host", "127.0.0.1", "--no-dashboard"]
        with (self.folder / f"{role}.log").open("a") as log:
            process = subprocess.Popen([*command, "--scheduler-file", self.file, *flags], stderr=log, cwd=self.folder)
        self.processes.append(process)
        return process


@contextmanager
def cluster(folder, workers):
    """The cluster and a client of it."""
    distributed = pytest.importorskip("distributed")
    started = Cluster(folder)
    try:
        for _ in range(workers):
            started.add_worker()
        with distributed.Client(scheduler_file=str(started.file), set_as_default=False, timeout=120) as client:
            if workers:
                client.wait_for_workers(workers, timeout=120)
            yield started, client
    finally:
        for process in started.processes:
            process.kill()
            process.wait()
