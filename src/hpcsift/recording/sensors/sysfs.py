"""The sensors that Linux shows as files. Files stay open, since opening costs more than reading."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from hpcsift.recording.sensors.samples import Probe, Sensor

_MICRO = 1e-6
_GPU_DRIVERS = ("amdgpu", "i915", "xe")
# These read the same registers as powercap.
_RAPL_DRIVERS = ("amd_energy", "zenergy", "zenpower")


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
            largest = _text(path.parent / "max_energy_range_uj")
            wraps_at = int(largest) if largest.isdecimal() else None
            sensor = Sensor(_zone_name(path.parent), is_counter=True, scale=_MICRO, wraps_at=wraps_at)
            yield from self._probe(path, sensor)

    def hwmon(self, has_rapl: bool) -> Iterator[Probe]:
        devices_of: Counter[str] = Counter()
        # By length first, hwmon10 comes after hwmon9.
        for device in sorted(self._root.glob("class/hwmon/*"), key=lambda path: (len(path.name), path.name)):
            driver = _text(device / "name") or device.name
            is_battery = driver.startswith("BAT")
            if is_battery or (has_rapl and driver in _RAPL_DRIVERS):
                continue
            yield from self._device(device, driver, devices_of[driver])
            devices_of[driver] += 1

    def _device(self, device: Path, driver: str, number: int) -> Iterator[Probe]:
        """Of a device's energy, power and average power, only the first that it has."""
        counters = _by_channel(device, "energy*_input")
        powers = _by_channel(device, "power*_average") | _by_channel(device, "power*_input")
        files = list((counters or powers).items())
        if driver in _GPU_DRIVERS:
            device_name = f"gpu{number}"
        elif driver == "power_meter":
            device_name = f"node meter {number}"
        else:
            device_name = f"{driver} {number}"
        # A card's first sensor is all of it, and the others are inside.
        for channel, path in files[:1] if driver in _GPU_DRIVERS else files:
            label = re.sub(r"^E(socket|core)", r"\1", _text(device / f"{channel}_label")) or channel
            name = f"{device_name}:{label}" if len(files) > 1 else device_name
            yield from self._probe(path, Sensor(name, is_counter=bool(counters), scale=_MICRO))

    def cray(self, has_gpus: bool) -> Iterator[Probe]:
        for path in sorted(self._root.glob("cray/pm_counters/*energy")):
            if has_gpus and path.name.startswith("accel"):
                continue
            name = "node_energy" if path.name == "energy" else path.name
            yield from self._probe(path, Sensor(name, is_counter=True, scale=1.0))


def _zone_name(zone: Path) -> str:
    """The zone intel-rapl:0:1 lies inside intel-rapl:0, and is called package-0:dram."""
    parts: list[str] = []
    if "mmio" in zone.name:
        parts.append("mmio")
    if zone.name.count(":") > 1:
        parent = zone.with_name(zone.name.rpartition(":")[0])
        parts.append(_text(parent / "name"))
    parts.append(_text(zone / "name") or zone.name)
    return ":".join(part for part in parts if part)


def _by_channel(device: Path, pattern: str) -> dict[str, Path]:
    return {path.name.partition("_")[0]: path for path in sorted(device.glob(pattern))}


def _text(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""
