"""The files of a job's recording. The answer and its page lie beside them.

job.json              The command, and how it ended.
hosts/NAME.snapshot   All that a host recorded.
hosts/error-28-NAME   That host's last snapshot could not be written, with errno 28.
messages/             What `compress record` would write, after --messages.
"""

import json
import os
import secrets
from dataclasses import dataclass, field
from pathlib import Path

FORMAT = "hpcsift.job.recording"
VERSION = 1
HEADER = "job.json"
HOSTS = "hosts"
MESSAGES = "messages"
SNAPSHOT_SUFFIX = ".snapshot"


@dataclass
class Header:
    command: list[str]
    token: str
    sysfs: str = "/sys"
    # Where each task runs `job run`: what the launcher calls this launch, and which task came first.
    launch: str | None = None
    first_task: int | None = None
    why_no_messages: str = ""
    # The rest is added when the command has ended.
    ended: bool = False
    exit_code: int | None = None
    cpu_s: float | None = None  # of the command and all that it waited for, on the host of `job run`
    lines: dict[str, str] = field(default_factory=dict)  # by `site_key`, names such as halo.c:31

    def text(self) -> str:
        return json.dumps({"format": FORMAT, "format_version": VERSION, **vars(self)}, indent=2) + "\n"


def new_token() -> str:
    return secrets.token_hex(6)


def is_recording(folder: str | os.PathLike[str]) -> bool:
    return Path(folder, HEADER).is_file() and Path(folder, HOSTS).is_dir()


def snapshot_path(folder: Path, host: str) -> Path:
    return folder / HOSTS / (host.replace("/", "_").lstrip(".") + SNAPSHOT_SUFFIX)


def snapshot_paths(folder: Path) -> list[Path]:
    """A name with a dot in front is a draft's."""
    return sorted((folder / HOSTS).glob(f"[!.]*{SNAPSHOT_SUFFIX}"))


def site_key(binary: str, address: int) -> str:
    return f"{binary}+{address:#x}"
