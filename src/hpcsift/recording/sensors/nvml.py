"""NVIDIA GPUs. Any call may be unsupported, so each GPU is read in the best way that works."""

from collections.abc import Callable, Iterator
from typing import Any

from hpcsift.core.errors import missing_extra
from hpcsift.recording.sensors.samples import Sensor
from hpcsift.recording.sensors.sysfs import Probe

# The GPU's readings change every 20 to 100 ms, and asking costs milliseconds.
LEAST_INTERVAL_S = 0.02


def probes(problems: list[str]) -> Iterator[Probe]:
    try:
        import pynvml
    except ImportError:
        problems.append(str(missing_extra("NVML", "gpu")))
        return
    try:
        pynvml.nvmlInit()
        count = pynvml.nvmlDeviceGetCount()
    except pynvml.NVMLError as error:
        problems.append(f"NVML ({error})")
        return

    def instant(handle: Any) -> int:
        (field,) = pynvml.nvmlDeviceGetFieldValues(handle, [pynvml.NVML_FI_DEV_POWER_INSTANT])
        if field.nvmlReturn != pynvml.NVML_SUCCESS:
            raise pynvml.NVMLError(field.nvmlReturn)
        return int(field.value.uiVal)

    def reader(index: int, call: Callable[[Any], int]) -> Callable[[], str]:
        def read() -> str:
            try:
                return str(call(pynvml.nvmlDeviceGetHandleByIndex(index)))
            except pynvml.NVMLError:
                return "nan"

        return read

    # Millijoules from Volta on; else milliwatts, which the last call averages over a second on recent GPUs.
    ways = {
        "energy": pynvml.nvmlDeviceGetTotalEnergyConsumption,
        "power.instant": instant,
        "power": pynvml.nvmlDeviceGetPowerUsage,
    }
    for index in range(count):
        tried = (
            Probe(Sensor(f"gpu{index}:{name}", name == "energy", 1e-3), reader(index, call))
            for name, call in ways.items()
        )
        if probe := next((probe for probe in tried if probe.read() != "nan"), None):
            yield probe
        else:
            problems.append(f"NVML (GPU {index} tells no power)")
