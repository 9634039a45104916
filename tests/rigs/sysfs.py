"""A sysfs tree whose sensors a helper process updates: `python -m tests.rigs.sysfs ROOT [cray]`."""

import os
import select
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

RAPL = "class/powercap/intel-rapl"
# Watts. The package's counter wraps every half second.
PACKAGE, CORE, DRAM, GPU, NODE = 100, 70, 10, 200, 4000
WRAP_UJ = 50_000_000
NAMES = {
    f"{RAPL}:0/name": "package-0",
    f"{RAPL}:0/max_energy_range_uj": WRAP_UJ,
    f"{RAPL}:0:0/name": "core",
    f"{RAPL}:0:1/name": "dram",
    f"{RAPL}-mmio:0/name": "package-0",
    "class/hwmon/hwmon0/name": "coretemp",
    "class/hwmon/hwmon1/name": "amdgpu",
}
SENSORS = {
    f"{RAPL}:0/energy_uj": lambda t: round(1e6 * PACKAGE * t) % WRAP_UJ,
    f"{RAPL}:0:0/energy_uj": lambda t: round(1e6 * CORE * t),
    f"{RAPL}:0:1/energy_uj": lambda t: round(1e6 * DRAM * t),
    f"{RAPL}-mmio:0/energy_uj": lambda t: round(1e6 * PACKAGE * t),
    "class/hwmon/hwmon1/power1_average": lambda t: 10**6 * GPU,
}
CRAY = {
    "cray/pm_counters/energy": lambda t: f"{NODE * t:.0f} J {1e6 * t:.0f} us",
    "cray/pm_counters/accel0_energy": lambda t: f"{NODE * t / 2:.0f} J {1e6 * t:.0f} us",
}


@contextmanager
def sysfs(root, cray=False):
    command = [sys.executable, __file__, str(root), "cray" * cray]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as helper:
        helper.stdout.readline()
        yield root


def update(root, sensors):
    """In place and at a fixed width, since the files stay open. It ends when its input closes."""
    for name, value in {**NAMES, **dict.fromkeys(sensors, 0)}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{value}\n")
    files, started = {os.open(root / name, os.O_WRONLY): value for name, value in sensors.items()}, time.monotonic()
    print(flush=True)
    while not select.select([0], [], [], 0.002)[0]:
        elapsed = time.monotonic() - started
        for descriptor, value in files.items():
            os.pwrite(descriptor, f"{value(elapsed)!s:40}\n".encode(), 0)


if __name__ == "__main__":
    update(Path(sys.argv[1]), SENSORS | (CRAY if "cray" in sys.argv[2:] else {}))
