"""Running a command with its messages compressed. Whatever fails on our side, the command runs."""

import hashlib
import os
import secrets
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hpcsift.compress.apply import stats
from hpcsift.compress.apply.library import libraries
from hpcsift.compress.apply.settings import ON_ALL_RANKS, PREFIX, Settings, codec_libraries
from hpcsift.core.errors import MissingToolError, OutputError
from hpcsift.core.files.cache import cache_folder
from hpcsift.core.files.staging import replacing_files
from hpcsift.recording import environment, running
from hpcsift.recording.launchers import task
from hpcsift.recording.launchers.finding import compiler_for
from hpcsift.recording.preloading import Preload


class Launched(NamedTuple):
    code: int
    # The stats that a rank wrote as it printed its line.
    report: bytes | None = None
    # Where no rank did, why nothing was compressed. Of several tasks, only the first has either.
    reason: str | None = None


def launch(command: Sequence[str], settings: Settings, mpicc: str | None, stats_path: Path | None) -> Launched:
    is_first = not task.rank()
    try:
        preload = Preload(libraries(mpicc or compiler_for(command)).front, first=False)
        folder = _shared_folder()
        table = "" if settings.table is None else _kept(settings.table, folder)
    except (MissingToolError, OutputError) as error:
        return Launched(running.run(command), reason=f"The program ran plain: {error}" if is_first else None)

    # The tasks of one launch cannot agree on a token.
    token = "" if task.is_one_of_several() else secrets.token_hex(8)
    own_path = folder / f"stats-{token or _short_hash(os.fsencode(task.launch() or ''))}.json"
    # Any rank may be the one that reports, and the first task need not run under us to pass that on.
    report_path = stats_path.absolute() if stats_path and not token else own_path
    if is_first:
        own_path.unlink(missing_ok=True)
    variables = {
        **settings.variables,
        **{name: str(path) for name, path in codec_libraries().items()},
        f"{PREFIX}TABLE": str(table),
        f"{PREFIX}STATS": str(report_path),
        f"{PREFIX}ROLL": str(folder),
        f"{PREFIX}RUN": token,
        ON_ALL_RANKS: environment.given().get(ON_ALL_RANKS, ""),
    }
    code = running.run(command, variables, preload)
    if not is_first:
        return Launched(code)
    report = stats.read_report(report_path)
    with suppress(OSError):
        own_path.unlink()
    if report is None:
        return Launched(code, reason=stats.why_no_report(command, code))
    return Launched(code, report)


def _short_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _shared_folder() -> Path:
    """In the cache, which all hosts must see for the library's sake."""
    folder = cache_folder("compress-run")
    if folder is None:
        raise OutputError("the ranks need a folder to meet in. Set HPCSIFT_CACHE to one that all hosts share.")
    return folder


def _kept(table: bytes, folder: Path) -> Path:
    """It is named for its content, so runs with other tables leave it alone."""
    path = folder / f"table-{_short_hash(table)}"
    if not path.is_file() or path.read_bytes() != table:
        with replacing_files(path) as (draft,):
            draft.write_bytes(table)
    return path
