"""The paper's second step: a model to edit, as a file or as a form."""

from collections.abc import Callable
from pathlib import Path

from hpcsift.compress.benchmark.metrics import read as read_metrics
from hpcsift.compress.cluster.form import form_page, is_form
from hpcsift.compress.cluster.keys import Value
from hpcsift.compress.cluster.presets import PRESETS
from hpcsift.compress.cluster.reading import MAX_MODEL_BYTES, values_of
from hpcsift.compress.cluster.writing import text_of, write_all
from hpcsift.core.errors import InputError, OutputError, UsageError
from hpcsift.core.files.opening import PathLike


def model(
    start: PathLike = "cloud",
    *,
    metrics: PathLike | None = None,
    output: PathLike | None = None,
    form: PathLike | None = None,
) -> str:
    """Make a commented model of a cluster, or a form to edit one.

    Args:
        start: A preset ("paper1", "paper2", "cloud" or "infiniband"), or a model's file, which is checked and
            completed.
        metrics: A metrics.json of `bench(network=True)`, or its folder. The model takes its measured link.
        output: Write the model to this file. A file that has been edited is never replaced.
        form: Write a page to this file that works offline, draws the cluster as you edit it, and saves the model.

    Returns:
        The model as TOML, with every key and its comment.
    """
    values = values_of(start)
    if metrics is not None:
        values |= _measured_link(metrics)
    text = text_of(values)

    files: dict[Path, str] = {}
    if output is not None:
        unedited = {text, *_preset_texts()}
        _check_replaceable(Path(output), "-o", lambda existing: existing in unedited)
        files[Path(output)] = text
    if form is not None:
        if output is not None and Path(form).resolve() == Path(output).resolve():
            raise UsageError("-o and --form name the same file.")
        _check_replaceable(Path(form), "--form", is_form)
        files[Path(form)] = form_page(values)
    write_all(files)
    return text


def _preset_texts() -> list[str]:
    """A file that has a preset's name hides that preset, and may hold edits."""
    return [text_of(values_of(name)) for name in PRESETS if not Path(name).is_file()]


def _measured_link(source: PathLike) -> dict[str, Value]:
    link = read_metrics(source).network
    if link is None:
        raise InputError("holds no link. Run `hpcsift compress bench --network` under mpiexec.", source)
    return {
        # The codecs were timed on the same nodes as the link.
        "nodes.codec_speed": 1,
        "network.bandwidth": f"{_three_digits(link.bit_per_s / 1e6)}Mb/s",
        "network.latency": f"{_three_digits(link.latency_s * 1e6)}us",
    }


def _three_digits(value: float) -> str:
    """Rounded, and written as 12300 in place of 1.23e+04."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:g}"


def _check_replaceable(path: Path, flag: str, is_ours: Callable[[str], bool]) -> None:
    """A model is written to be edited, so nothing is replaced that may hold somebody's work."""
    if path.is_dir():
        raise OutputError(f"{path} is a folder. Give {flag} the name of a file.")
    if not path.exists():
        return
    is_small_file = path.is_file() and path.stat().st_size < MAX_MODEL_BYTES
    if not (is_small_file and is_ours(path.read_text(encoding="utf-8", errors="replace"))):
        raise OutputError(f"{path} exists, and is not replaced. Give {flag} another name, or remove it.")
