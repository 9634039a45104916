"""From a saved result's format to its class."""

import importlib
from pathlib import Path
from typing import Any

from hpcsift.core.errors import InputError
from hpcsift.core.files.opening import PathLike
from hpcsift.core.storage import read_document, read_result

_CLASSES = {
    "hpcsift.job": "hpcsift.job.result:JobResult",
    "hpcsift.job.compare": "hpcsift.job.comparison.result:CompareResult",
    "hpcsift.threads": "hpcsift.threads.result:ThreadsResult",
    "hpcsift.pick": "hpcsift.pick.result:PickResult",
    "hpcsift.pick.run": "hpcsift.pick.result:RunResult",
    "hpcsift.pick.compare": "hpcsift.pick.comparison.result:CompareResult",
    "hpcsift.pick.mpi": "hpcsift.pick.mpi_settings.result:MpiResult",
    "hpcsift.power": "hpcsift.power.result:PowerResult",
    "hpcsift.power.compare": "hpcsift.power.comparison.result:CompareResult",
    "hpcsift.numa": "hpcsift.numa.result:NumaResult",
    "hpcsift.compress": "hpcsift.compress.result:CompressResult",
    "hpcsift.compress.bench": "hpcsift.compress.benchmark.result:BenchResult",
    "hpcsift.compress.simulate": "hpcsift.compress.simulation.result:SimulateResult",
}


def load(folder: PathLike) -> Any:
    """Read a saved result. Its input is not needed.

    Args:
        folder: What `-o` or `save` wrote, or the result.json in it.

    Returns:
        The result, of the class that its analysis returns.
    """
    folder = result_folder(folder)
    document = read_document(folder)
    if document["format"] not in _CLASSES:
        known = ", ".join(_CLASSES)
        raise InputError(
            f"has the format {document['format']!r}, and this hpcsift reads {known}.", folder / "result.json"
        )
    module, _, name = _CLASSES[document["format"]].partition(":")
    return read_result(getattr(importlib.import_module(module), name), document, folder)


def result_folder(place: PathLike) -> Path:
    """The folder, also when its result.json is named."""
    return Path(place).parent if Path(place).name == "result.json" else Path(place)
