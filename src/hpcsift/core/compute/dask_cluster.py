"""The other back end of `workers`: a Dask cluster, whose workers may come and go."""

import itertools
import json
import logging
import os
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from hpcsift.core.errors import Error, InputError, MissingToolError, missing_extra

try:
    import distributed
    from distributed.comm import CommClosedError
except ImportError as error:
    raise missing_extra("--scheduler", "dask") from error

# A scheduler that is up answers at once. Workers that a job script has just started may need longer.
CONNECT_S, WORKERS_S = 4.0, 60.0
_POLL_S = 1.0
# How often in a row the shared data may be lost with its worker.
_ATTEMPTS = 4


class ClusterError(Error):
    """The Dask cluster cannot be reached, or cannot finish the work."""


@contextmanager
def connected(scheduler: str) -> Iterator[Any]:
    """A client of the scheduler at an address, or of the one that wrote a file with --scheduler-file."""
    address = _address(scheduler)
    # What goes wrong reaches the user as one error, and not as the log of each attempt.
    logging.getLogger("distributed").setLevel(logging.CRITICAL + 1)
    warnings.filterwarnings("ignore", module="distributed")
    try:
        client = distributed.Client(address, timeout=CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ClusterError(
            f"no Dask scheduler answers at {address}. Start one with `dask scheduler`, or leave out --scheduler."
        ) from error
    try:
        _await_workers(client)
        _check_installs(client)
        yield client
    finally:
        with suppress(OSError, TimeoutError):
            client.close(timeout=CONNECT_S)


def _address(scheduler: str) -> str:
    if ":" in scheduler and not os.path.exists(scheduler):  # noqa: PTH110
        return scheduler
    try:
        return str(json.loads(Path(scheduler).read_bytes())["address"])
    except OSError as error:
        problem = f"{error.strerror}. Give the scheduler's file, or an address such as tcp://HOST:8786."
        raise InputError(problem, scheduler) from error
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError("is not what `dask scheduler --scheduler-file` writes.", scheduler) from error


def _check_installs(client: Any) -> None:
    ours = version("hpcsift")
    for worker, theirs in client.run(version, "hpcsift", on_error="return").items():
        if theirs != ours and not isinstance(theirs, OSError):
            found = f"version {theirs}" if isinstance(theirs, str) else "none"
            raise MissingToolError(f"this is hpcsift {ours}, and the worker at {worker} has {found}. Install the same.")


def threads(client: Any) -> int:
    try:
        return int(sum(client.nthreads().values())) if client.status == "running" else 0
    except (OSError, AttributeError):  # a client that has just lost its scheduler has none to ask
        return 0


def _await_workers(client: Any) -> int:
    deadline = time.monotonic() + WORKERS_S
    while not (count := threads(client)):
        if client.status == "closed":
            raise ClusterError("the connection to the Dask scheduler was lost.")
        if time.monotonic() > deadline:
            raise ClusterError(f"the Dask scheduler has had no worker for {WORKERS_S:g} s. Start `dask worker`.")
        time.sleep(_POLL_S / 10)
    return count


def sees(client: Any, paths: Sequence[str]) -> bool:
    """Whether these paths, which may be relative, are the same files for every worker."""
    _await_workers(client)
    ours = _marks(paths)
    return all(theirs == ours for theirs in client.run(_marks, list(paths), on_error="return").values())


def _marks(paths: Sequence[str]) -> list[list[int]]:
    found = [Path(path).stat() if os.path.exists(path) else None for path in paths]  # noqa: PTH110
    return [[one.st_ino, one.st_size, int(one.st_mtime)] if one else [] for one in found]


class _Sealed:
    """Dask looks into tuples, lists and partials for tasks of its own, but not into this."""

    def __init__(self, content: Any) -> None:
        self.content = content


def _call(function: _Sealed, item: _Sealed) -> _Sealed:
    return _Sealed(function.content(item.content))


def stream(function: Callable[[Any], Any], items: Iterable[Any], client: Any) -> Iterator[Any]:
    """The function travels once, with the arrays that it holds. If they die with a worker, they are sent again."""
    waiting, futures, shared = iter(items), deque[Any](), None
    taken: deque[_Sealed] = deque()
    losses, ahead = 0, 2 * _await_workers(client)
    try:
        while True:
            taken.extend(_Sealed(item) for item in itertools.islice(waiting, ahead - len(taken)))
            if not taken:
                return
            try:
                shared = shared or client.scatter(_Sealed(function), hash=False, timeout=WORKERS_S)
                for item in list(taken)[len(futures) :]:
                    futures.append(client.submit(_call, shared, item, pure=False))
                outcome = _result(futures[0], client)
            except distributed.KilledWorker as error:
                raise ClusterError("a task ended every Dask worker that tried it. Give them more memory.") from error
            except (CancelledError, CommClosedError, TimeoutError, distributed.client.ClosedClientError) as error:
                if (losses := losses + 1) == _ATTEMPTS:
                    raise ClusterError("the Dask cluster keeps losing its workers or its connection.") from error
                shared, ahead = None, max(ahead, 2 * _await_workers(client))
                futures.clear()
                continue
            losses = 0
            taken.popleft()
            futures.popleft()
            yield outcome.content
    finally:
        futures.clear()  # Dask drops a task once nobody holds its future


def _result(future: Any, client: Any) -> Any:
    while True:
        try:
            return future.result(timeout=_POLL_S)
        except TimeoutError:
            if future.status == "error":
                return future.result()
            _await_workers(client)
