"""The paper's second step: a model to edit, as a file or as a form."""

from collections.abc import Callable
from pathlib import Path

from hpcsift.compress.benchmark import metrics as metrics_file
from hpcsift.compress.cluster import form as form_page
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
    """The commented text of a preset or a model's file. The keywords are the flags of `hpcsift compress model`."""
    values = values_of(start) | ({} if metrics is None else _measured(metrics))
    text, texts = text_of(values), {}
    if output is not None:
        unedited = {text, *(text_of(values_of(name)) for name in PRESETS if not Path(name).is_file())}
        texts[_free(Path(output), "-o", unedited.__contains__)] = text
    if form is not None:
        if output is not None and Path(form).resolve() == Path(output).resolve():
            raise UsageError("-o and --form name the same file.")
        texts[_free(Path(form), "--form", form_page.is_form)] = form_page.page(values)
    write_all(texts)
    return text


def _measured(source: PathLike) -> dict[str, Value]:
    link = metrics_file.read(source).network
    if link is None:
        raise InputError("holds no link. Run `hpcsift compress bench --network` under mpiexec.", source)
    return {
        "nodes.codec_speed": 1,
        "network.bandwidth": f"{float(f'{link.bit_per_s / 1e6:.3g}'):g}Mb/s",
        "network.latency": f"{float(f'{link.latency_s * 1e6:.3g}'):g}us",
    }


def _free(path: Path, flag: str, is_ours: Callable[[str], bool]) -> Path:
    """A model is written to be edited, so nothing is replaced that may hold somebody's work."""
    if path.is_dir():
        raise OutputError(f"{path} is a folder. Give {flag} the name of a file.")
    if path.exists():
        small = path.is_file() and path.stat().st_size < MAX_MODEL_BYTES
        if not (small and is_ours(path.read_text(encoding="utf-8", errors="replace"))):
            raise OutputError(f"{path} exists, and is not replaced. Give {flag} another name, or remove it.")
    return path
