"""A Paraver trace with the records of a few threads only. They keep their ids, so the header and the .row stay true."""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from hpcsift.core.errors import OutputError, UsageError
from hpcsift.core.files.decoding import line_blocks
from hpcsift.core.files.opening import beside, pieces_of, read_head
from hpcsift.core.files.staging import replacing_files
from hpcsift.threads.readers.paraver.header import parse_header
from hpcsift.threads.readers.paraver.labels import PRESETS

# A comment, as Paraver's own cutter leaves one. It also tells a file that may be replaced.
_MARK = b"#hpcsift representatives:"
# The trace comes first, since its mark vouches for the other two.
_SUFFIXES = (".prv", ".pcf", ".row")


def check(source: Path | None, target: Path) -> None:
    """Refuse, before the work, what cannot be written or would replace anything but earlier representatives."""
    if source is None or read_head(source).lstrip(b"\xef\xbb\xbf \n")[:8].lower() != b"#paraver":
        raise UsageError("--representatives cuts down a Paraver trace, and this input is none.")
    if target.suffix != ".prv":
        raise UsageError(f"--representatives needs a name that ends in .prv, not {target}.")
    taken = next((path for suffix in _SUFFIXES if (path := target.with_suffix(suffix)).exists()), None)
    if taken and (not target.is_file() or target.samefile(source) or not _is_ours(target)):
        raise OutputError(f"{taken} exists, and is not from --representatives. Choose another name.")
    try:
        tempfile.TemporaryFile(dir=next(folder for folder in target.absolute().parents if folder.exists())).close()
    except OSError as error:
        raise OutputError(f"cannot write {target}: {error.strerror}.") from error


def _is_ours(path: Path) -> bool:
    with path.open("rb") as file:
        file.readline()
        return next((line for line in file if not line.startswith(b"c:")), b"").startswith(_MARK)


def write(source: Path, target: Path, threads: Sequence[str], encoding: str | None = None) -> None:
    """With its .pcf and .row. A communication is kept where both of its ends are."""
    with replacing_files(*map(target.with_suffix, _SUFFIXES)) as (trace, labels, rows):
        header = _write_records(source, trace, threads, encoding)
        for draft, suffix, fallback in ((labels, ".pcf", _plain_labels()), (rows, ".row", _plain_rows(header, source))):
            with draft.open("wb") as copy:
                found = beside(source, suffix)
                copy.writelines(pieces_of(found) if found else [fallback.encode()])


def _write_records(source: Path, target: Path, threads: Sequence[str], encoding: str | None) -> str:
    who = rb"\d+:(?:%s):" % "|".join(thread.replace(".", ":") for thread in threads).encode()
    wanted = re.compile(rb"\n[ \t]*((?:[124]:%s|3:%s\d+:\d+:%s|[ci]:).*)(?=\n)" % (who, who, who))
    header, marked = b"", False
    with target.open("wb") as file:
        for block in line_blocks(source, [], encoding):
            if not header:
                header = block.lstrip().partition(b"\n")[0]
                file.write(header + b"\n")
            lines = wanted.findall(b"\n" + block)
            first = next((at for at, line in enumerate(lines) if not line.startswith(b"c:")), None)
            if not marked and first is not None:
                lines.insert(first, b" ".join([_MARK, *(thread.encode() for thread in threads)]))
                marked = True
            file.writelines(line + b"\n" for line in lines)
    return header.decode(errors="replace")


def _plain_labels() -> str:
    types = "".join(f"7 {number} {name}\n" for number, name in PRESETS.items())
    return f"STATES\n0 Idle\n1 Running\n\nEVENT_TYPE\n{types}"


def _plain_rows(header: str, source: Path) -> str:
    names = parse_header(header, source).thread_ids()
    return f"LEVEL THREAD SIZE {len(names)}\n" + "".join(f"THREAD {name}\n" for name in names)
