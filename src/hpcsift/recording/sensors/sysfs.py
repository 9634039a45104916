"""Finding what can be read on this host. Files stay open, since opening costs more than reading."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from hpcsift.recording.sensors.samples import Sensor

_GPU_DRIVERS = ("amdgpu", "i915", "xe")
# These read the same registers as powercap.
_RAPL_DRIVERS = ("amd_energy", "zenergy", "zenpower")


class Probe(NamedTuple):
    sensor: Sensor
    read: Callable[[], str]  # the raw value, or nan


class Finder:
    """What could not be read collects in `problems`."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self.problems: list[str] = []

    def _probe(self, path: Path, sensor: Sensor) -> Iterator[Probe]:
        try:
            descriptor = os.open(path, os.O_RDONLY)
            os.pread(descriptor, 64, 0)
        except OSError as error:
            self.problems.append(f"{path} ({error.strerror})")
            return

        def read() -> str:
            try:
                word = os.pread(descriptor, 64, 0).split()[0]
            except (OSError, IndexError):
                return "nan"
            return word.decode() if word.isdigit() else "nan"

        yield Probe(sensor, read)

    def powercap(self) -> Iterator[Probe]:
        for path in sorted(self._root.glob("class/powercap/*/energy_uj")):
            zone = path.parent
            parent = zone.with_name(zone.name.rpartition(":")[0]) if zone.name.count(":") > 1 else None
            names = [
                "mmio" * ("mmio" in zone.name),
                _text(parent / "name") if parent else "",
                _text(zone / "name") or zone.name,
            ]
            top = _text(zone / "max_energy_range_uj")
            yield from self._probe(
                path, Sensor(":".join(filter(None, names)), True, 1e-6, int(top) if top.isdecimal() else None)
            )

    def hwmon(self, has_rapl: bool) -> Iterator[Probe]:
        """Of a device's energy, power and average power, only the first that it has."""
        seen: dict[str, int] = {}
        for device in sorted(self._root.glob("class/hwmon/*"), key=lambda path: (len(path.name), path.name)):
            driver = _text(device / "name") or device.name
            if (has_rapl and driver in _RAPL_DRIVERS) or driver.startswith("BAT"):
                continue
            seen[driver] = number = seen.get(driver, -1) + 1
            kind = "gpu" if driver in _GPU_DRIVERS else "node meter " if driver == "power_meter" else driver + " "
            inputs = {
                path.name.partition("_")[0]: path
                for ending in ("average", "input")
                for path in sorted(device.glob(f"power*_{ending}"))
            }
            counters = {path.name.partition("_")[0]: path for path in sorted(device.glob("energy*_input"))}
            files = list((counters or inputs).items())
            # A card's first sensor is all of it, and the others are inside.
            for stem, path in files[:1] if driver in _GPU_DRIVERS else files:
                label = re.sub(r"^E(socket|core)", r"\1", _text(device / f"{stem}_label")) or stem
                yield from self._probe(
                    path,
                    Sensor(f"{kind}{number}:{label}" if len(files) > 1 else f"{kind}{number}", bool(counters), 1e-6),
                )

    def cray(self, has_gpus: bool) -> Iterator[Probe]:
        for path in sorted(self._root.glob("cray/pm_counters/*energy")):
            if not (has_gpus and path.name.startswith("accel")):
                yield from self._probe(path, Sensor("node_energy" if path.name == "energy" else path.name, True, 1.0))


def _text(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""
