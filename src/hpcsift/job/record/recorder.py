"""Running a command with the job's library preloaded. Whatever fails on our side, the command runs."""

import contextlib
import os
import resource
import shutil
import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from hpcsift.compress.record import recorder as message_recorder
from hpcsift.core.errors import Error, reason_of
from hpcsift.job.record import snapshots
from hpcsift.job.record.lines import lines_of_sites
from hpcsift.recording import notes, running
from hpcsift.recording.job import folder as names
from hpcsift.recording.job import holding
from hpcsift.recording.job.claiming import TakenError, claim, write_header
from hpcsift.recording.job.folder import Header
from hpcsift.recording.job.library import library, variables_for
from hpcsift.recording.job.unseen import no_program_was_seen
from hpcsift.recording.launchers import task
from hpcsift.recording.preloading import Preload

_NO_MESSAGES = "Record with --messages to learn whether compressing them would pay."


@dataclass(frozen=True)
class Outcome:
    exit_code: int
    is_recorded: bool
    has_warned: bool = False  # that this host's last snapshot is lost


def run(
    command: Sequence[str],
    output: str | os.PathLike[str],
    *,
    messages: bool = False,
    mpicc: str | os.PathLike[str] | None = None,
    sysfs: str | os.PathLike[str] = "/sys",
) -> int:
    """Run a command, and record it for `analyze`. If it cannot be recorded it still runs, with a warning.

    Args:
        command: The launcher, the program and their arguments. Its output and signals are its own.
        output: A new folder that all hosts share.
        messages: Also record the MPI messages, with samples of their data, to learn whether compression would pay.
        mpicc: The compiler of the program's own MPI, which only `messages` needs. By default, the one beside the
            launcher or on the PATH.
        sysfs: Where the power sensors' files are.

    Returns:
        The command's exit code, as a shell would give it.
    """

    def warn(message: str) -> None:
        warnings.warn(message, stacklevel=2)

    return record(command, Path(output), messages, mpicc, Path(sysfs), warn).exit_code


def record(
    command: Sequence[str],
    output: Path,
    messages: bool,
    mpicc: str | os.PathLike[str] | None,
    sysfs: Path,
    warn: Callable[[str], None],
) -> Outcome:
    """Where each task calls this, only task 0 warns of what all of them meet."""
    running.check_command(command)
    warn_once = warn if not task.rank() else lambda _: None
    proposed = Header(
        command=list(command),
        token=names.new_token(),
        sysfs=str(sysfs.absolute()),
        launch=task.launch(),
        first_task=task.rank(),
        why_no_messages="" if messages else _NO_MESSAGES,
    )
    header = None
    try:
        header = claim(output, proposed)
        folder = output.resolve()
        preload = Preload(library())
        visit, pipe = holding.hold(folder, header.token)
    except TakenError:
        raise
    except (Error, OSError) as error:
        warn_once(f"the job runs, but nothing is recorded: {_reason(error, output)}")
        if header is not None:
            _give_up(output)
        return Outcome(running.run(command), is_recorded=False)

    variables = variables_for(folder, header.token)
    if messages:
        try:
            their_variables, behind = message_recorder.prepare(command, folder / names.MESSAGES, mpicc)
            variables |= their_variables
            preload = replace(preload, behind=behind)
        except (Error, OSError) as error:
            header.why_no_messages = f"They could not be recorded: {_reason(error, output)}"
            warn_once(f"the job is recorded without its messages: {_reason(error, output)}")

    began_s = time.time()
    cpu_before_s = _children_cpu_s()
    try:
        code = running.run(command, variables, preload)
        cpu_s = _children_cpu_s() - cpu_before_s
    finally:
        loss = _leave(visit, pipe)
    if task.rank():
        return Outcome(code, is_recorded=True)
    if loss:
        warn(loss)
    elif snapshots.saw_nothing(folder):
        warn(f"nothing was recorded: {no_program_was_seen(code)}")
        _give_up(folder)
        return Outcome(code, is_recorded=False)
    header.ended = True
    if not task.is_one_of_several():
        header.exit_code, header.cpu_s = int(code), cpu_s
    _finish(folder, header, began_s)
    return Outcome(code, is_recorded=not loss or bool(names.snapshot_paths(folder)), has_warned=bool(loss))


def _reason(error: Exception, output: Path) -> str:
    if isinstance(error, OSError):
        return f"cannot write to {error.filename or output}: {error.strerror}."
    return reason_of(error)


def _give_up(output: Path) -> None:
    """Empty a recording that holds nothing, so that the next try can have its folder. Other tasks may still use it."""
    if task.is_one_of_several():
        return
    for name in (names.HOSTS, names.MESSAGES):
        shutil.rmtree(output / name, ignore_errors=True)
    with contextlib.suppress(OSError):
        (output / names.HEADER).unlink()


def _children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _leave(visit: holding.Visit, pipe: int) -> str:
    """Returns a warning if this host's last snapshot could not be saved."""
    try:
        visit.leave(pipe, must_wait=not task.rank())
    except TimeoutError:
        return f"the watcher on {os.uname().nodename} does not answer, so all after its last snapshot is lost."
    except OSError as error:
        return notes.unwritten_message([os.uname().nodename], error.errno or 0)
    return ""


def _finish(folder: Path, header: Header, began_s: float) -> None:
    """The recording can be read without any of this, so no failure here may cost the command's exit code."""
    with contextlib.suppress(Exception):
        write_header(folder, header)
        if header.exit_code:
            snapshots.await_last(folder)
        if not header.why_no_messages:
            message_recorder.save_names(folder / names.MESSAGES)
        header.lines = lines_of_sites(names.snapshot_paths(folder), began_s)
        if header.lines:
            write_header(folder, header)
