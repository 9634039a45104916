"""The stats file, and what stands in for it where no rank has written one."""

import json
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from hpcsift.core.errors import InputError
from hpcsift.core.files.staging import replacing_files
from hpcsift.recording.launchers.finding import words_with_scripts
from hpcsift.recording.launchers.forwarding import IF_ON_OTHER_HOSTS

FORMAT = "hpcsift.compress.stats"
FORMAT_VERSION = 1
# How the ranks' own line starts too.
NOTHING_COMPRESSED = "hpcsift: nothing was compressed. "
STATIC = "is linked statically, so it loads no library."
UNFINISHED = "No rank has reported: the job still runs, it ended before MPI_Finalize, or it never called MPI_Init."


def inactive(reason: str) -> bytes:
    """The same keys as native/compress/startup writes."""
    document = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "active": False,
        "reason": reason,
        "messages": 0,
        "bytes": 0,
        "sent_bytes": 0,
        "ratio": 1.0,
        "coded_messages": 0,
        "coded_bytes": 0,
        "raw_bytes": {},
        "peak_memory_bytes": 0,
        "ranks": None,
    }
    return f"{json.dumps(document, indent=2)}\n".encode()


def write(path: Path, content: bytes) -> None:
    with replacing_files(path) as (draft,):
        draft.write_bytes(content)


def read_report(path: Path) -> bytes | None:
    """What a rank has written there, if any has."""
    try:
        content = path.read_bytes()
    except OSError:
        return None
    return None if content == inactive(UNFINISHED) else content


def why_no_report(command: Sequence[str], exit_code: int) -> str:
    static = _static_program(command)
    if static is not None:
        return f"The program {static} {STATIC}"
    if exit_code:
        return f"The command ended with code {exit_code}, and no rank came through MPI_Finalize to report."
    return (
        "No rank with our library called MPI_Init and MPI_Finalize. A program that uses only MPI sessions calls "
        f"neither. All hosts must see hpcsift's cache. {IF_ON_OTHER_HOSTS}"
    )


def _static_program(command: Sequence[str]) -> str | None:
    # pyelftools takes a while to load, and most runs never come here.
    from hpcsift.recording.symbols import binaries

    for word in dict.fromkeys(words_with_scripts(command)):
        # Launchers also look in the working directory.
        found = shutil.which(word) or shutil.which(word, path=".")
        if found and binaries.is_binary(Path(found)):
            with suppress(InputError), binaries.opened(Path(found)) as binary:
                if binaries.is_static(binary):
                    return word
    return None
