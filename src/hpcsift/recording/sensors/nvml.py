"""NVIDIA GPUs. Any call may be unsupported, so each GPU is read in the best way that works."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

from hpcsift.recording.sensors.samples import Probe, Sensor

# The GPU's readings change every 20 to 100 ms, and asking costs milliseconds.
LEAST_INTERVAL_S = 0.02
_MILLI = 1e-3


def probes(problems: list[str]) -> Iterator[Probe]:
    """One for each GPU. What cannot be read is added to `problems`."""
    import pynvml

    try:
        pynvml.nvmlInit()
        count = pynvml.nvmlDeviceGetCount()
    except pynvml.NVMLError as error:
        problems.append(f"NVML ({error})")
        return

    def instant_power(handle: Any) -> int:
        (field,) = pynvml.nvmlDeviceGetFieldValues(handle, [pynvml.NVML_FI_DEV_POWER_INSTANT])
        if field.nvmlReturn != pynvml.NVML_SUCCESS:
            raise pynvml.NVMLError(field.nvmlReturn)
        return int(field.value.uiVal)

    def read(index: int, call: Callable[[Any], int]) -> str:
        try:
            return str(call(pynvml.nvmlDeviceGetHandleByIndex(index)))
        except pynvml.NVMLError:
            return "nan"

    # Millijoules from Volta on; else milliwatts, which the last call averages over a second on recent GPUs.
    ways = {
        "energy": pynvml.nvmlDeviceGetTotalEnergyConsumption,
        "power.instant": instant_power,
        "power": pynvml.nvmlDeviceGetPowerUsage,
    }
    for index in range(count):
        for name, call in ways.items():
            if read(index, call) != "nan":
                sensor = Sensor(f"gpu{index}:{name}", is_counter=name == "energy", scale=_MILLI)
                yield Probe(sensor, functools.partial(read, index, call))
                break
        else:
            problems.append(f"NVML (GPU {index} tells no power)")
