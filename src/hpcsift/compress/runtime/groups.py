"""Waiting for several requests and testing them: ours by polling, and the plain ones by MPI's own calls."""

from collections.abc import Callable
from typing import Any, TypeVar

from mpi4py import MPI

from hpcsift.compress.runtime.request import Operation, Request, Requests
from hpcsift.compress.runtime.transport import polling as progress

Value = TypeVar("Value")
Statuses = list[MPI.Status] | None


class Group:
    def __init__(self, requests: Requests) -> None:
        self._requests = requests
        self._own: dict[int, tuple[Request, Operation]] = {}
        # Ours stand here as null requests, so that MPI's indices are the user's.
        self._plain: list[MPI.Request] = []
        for index, request in enumerate(requests):
            if not isinstance(request, Request):
                self._plain.append(request)
                continue
            self._plain.append(request.plain or MPI.Request())
            if request.operation:
                self._own[index] = request, request.operation

    def wait_all(self, statuses: Statuses) -> None:
        self._wait_for_own()
        try:
            self._call(MPI.Request.Waitall, statuses)
        finally:
            self._conclude({index: index for index in self._own}, statuses)

    def wait_for_objects(self, statuses: Statuses) -> list[Any]:
        self._wait_for_own()
        try:
            return self._call(MPI.Request.waitall, statuses)
        finally:
            self._conclude({index: index for index in self._own}, statuses)

    def wait_any(self, status: MPI.Status | None) -> int:
        if not self._own and not progress.receives:
            return self._call(MPI.Request.Waitany, status)
        return _until(lambda: self._any(status), lambda found: found[1])[0]

    def wait_some(self, statuses: Statuses) -> list[int] | None:
        return _until(lambda: self._some(statuses), lambda found: found != [])

    def test_all(self, statuses: Statuses) -> bool:
        with progress.attention.testing(), progress.lock:
            progress.advance_all()
            if len(self._complete()) < len(self._own) or not self._call(MPI.Request.Testall, statuses):
                return False
            self._conclude({index: index for index in self._own}, statuses)
            return True

    def test_any(self, status: MPI.Status | None) -> tuple[int, bool]:
        with progress.attention.testing(), progress.lock:
            progress.advance_all()
            return self._any(status)

    def test_some(self, statuses: Statuses) -> list[int] | None:
        with progress.attention.testing(), progress.lock:
            progress.advance_all()
            return self._some(statuses)

    def peek(self, status: MPI.Status | None) -> bool:
        """At the only request."""
        if not self._own:
            return self._plain[0].Get_status(status)
        with progress.attention.testing(), progress.lock:
            progress.advance_all()
            if complete := bool(self._complete()):
                self._own[0][1].conclude(status)
            return complete

    def _wait_for_own(self) -> None:
        waiting = [operation for _, operation in self._own.values()]

        def none_left() -> bool:
            waiting[:] = [operation for operation in waiting if not operation.is_complete()]
            return not waiting

        if len(waiting) == 1:
            waiting[0].wait()  # which may block in MPI, and that is cheaper than polling
        elif waiting:
            progress.wait_until(none_left)

    def _complete(self) -> list[int]:
        return [index for index, (_, operation) in self._own.items() if operation.is_complete()]

    def _any(self, status: MPI.Status | None) -> tuple[int, bool]:
        for index, (request, operation) in self._own.items():
            if operation.is_complete():
                request.conclude(status)
                return index, True
        index, found = self._call(MPI.Request.Testany, status)
        return index, found and not (index == MPI.UNDEFINED and self._own)

    def _some(self, statuses: Statuses) -> list[int] | None:
        plain, own = self._call(MPI.Request.Testsome, statuses), self._complete()
        if plain is None and not self._own:
            return None
        plain = plain or []
        self._conclude(dict(enumerate(own, len(plain))), statuses)
        return plain + own

    def _call(self, function: Callable[[list[MPI.Request], Any], Value], statuses: Any) -> Value:
        try:
            return function(self._plain, statuses)
        except MPI.Exception:
            for request in self._requests:
                if isinstance(request, Request) and request.channel:
                    request.channel.may_hold_strays = True
            raise

    def _conclude(self, index_by_place: dict[int, int], statuses: Statuses) -> None:
        """As in MPI, a failure among several is told in its status, and the call fails with ERR_IN_STATUS."""
        failure = None
        for place, index in index_by_place.items():
            status = None
            if statuses is not None:
                statuses.extend(MPI.Status() for _ in range(len(statuses), place + 1))
                status = statuses[place]
                status.error = MPI.SUCCESS
            try:
                self._own[index][0].conclude(status)
            except MPI.Exception as error:
                failure = error
                if status is not None:
                    status.error = error.error_code
        if failure is not None:
            raise MPI.Exception(MPI.ERR_IN_STATUS) from failure


def _until(attempt: Callable[[], Value], succeeded: Callable[[Value], bool]) -> Value:
    last: list[Value] = []

    def done() -> bool:
        last[:] = [attempt()]
        return succeeded(last[0])

    progress.wait_until(done)
    return last[0]
