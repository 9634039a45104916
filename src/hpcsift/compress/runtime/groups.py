"""Waiting for several requests and testing them: ours by polling, and the plain ones by MPI's own calls."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from mpi4py import MPI

from hpcsift.compress.runtime.transport import polling
from hpcsift.compress.runtime.transport.operation import Handle, Operation

Requests = Sequence[Handle | MPI.Request]
Statuses = list[MPI.Status] | None


class Group:
    """The requests of one call of `Waitall`, `Testany` or the like."""

    # Whose methods complete the plain requests.
    _mpi: Any = MPI.Request

    def __init__(self, requests: Requests) -> None:
        self._requests = requests
        # Our operations, and what concludes each, by their index among the requests.
        self._own: dict[int, tuple[Handle | Operation, Operation]] = {}
        # Ours stand here as null requests, so that MPI's indices are the user's.
        self._plain: list[MPI.Request] = []
        for index, request in enumerate(requests):
            if not isinstance(request, Handle):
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
            self._conclude(self._own, self._own, statuses)

    def wait_for_objects(self, statuses: Statuses) -> Any:
        self._wait_for_own()
        try:
            return self._call(MPI.Request.waitall, statuses)
        finally:
            self._conclude(self._own, self._own, statuses)

    def wait_any(self, status: MPI.Status | None) -> Any:
        if not self._own and not polling.receives:
            return self._call(self._mpi.Waitany, status)
        index = MPI.UNDEFINED

        def found_one() -> bool:
            nonlocal index
            index, found = self._any(status)
            return found

        polling.wait_until(found_one)
        return index

    def wait_some(self, statuses: Statuses) -> list[int] | None:
        indices: list[int] | None = []

        def found_some() -> bool:
            nonlocal indices
            indices = self._some(statuses)
            return indices != []

        polling.wait_until(found_some)
        return indices

    def test_all(self, statuses: Statuses) -> bool:
        with polling.attention.testing(), polling.lock:
            polling.advance_all()
            if len(self._complete()) < len(self._own):
                return False
            if not self._call(self._mpi.Testall, statuses):
                return False
            self._conclude(self._own, self._own, statuses)
            return True

    def test_any(self, status: MPI.Status | None) -> tuple[int, bool]:
        with polling.attention.testing(), polling.lock:
            polling.advance_all()
            return self._any(status)

    def test_some(self, statuses: Statuses) -> list[int] | None:
        with polling.attention.testing(), polling.lock:
            polling.advance_all()
            return self._some(statuses)

    def peek(self, status: MPI.Status | None) -> bool:
        """Whether the group's only request is complete. It stays as it is."""
        if not self._own:
            return self._plain[0].Get_status(status)
        _, operation = self._own[0]
        with polling.attention.testing(), polling.lock:
            polling.advance_all()
            if not operation.is_complete():
                return False
            operation.conclude(status)
            return True

    def _wait_for_own(self) -> None:
        waiting = [operation for _, operation in self._own.values()]

        def none_left() -> bool:
            waiting[:] = [operation for operation in waiting if not operation.is_complete()]
            return not waiting

        if len(waiting) == 1:
            waiting[0].wait()  # which may block in MPI, and that is cheaper than polling
        elif waiting:
            polling.wait_until(none_left)

    def _complete(self) -> list[int]:
        """The indices of our operations that are complete."""
        return [index for index, (_, operation) in self._own.items() if operation.is_complete()]

    def _any(self, status: MPI.Status | None) -> tuple[int, bool]:
        for index, (request, operation) in self._own.items():
            if operation.is_complete():
                request.conclude(status)
                return index, True
        index, found = self._call(self._mpi.Testany, status)
        if self._own and index == MPI.UNDEFINED:
            return index, False  # MPI saw no active request, but ours are
        return index, found

    def _some(self, statuses: Statuses) -> list[int] | None:
        plain = self._call(self._mpi.Testsome, statuses)
        own = self._complete()
        if plain is None:
            if not self._own:
                return None
            plain = []
        indices: list[int] = plain + own
        self._conclude(own, range(len(plain), len(indices)), statuses)
        return indices

    def _call(self, function: Callable[[list[MPI.Request], Any], Any], statuses: Any) -> Any:
        """One of MPI's calls on the plain requests. If it fails, a short buffer may have cut off an envelope."""
        try:
            return function(self._plain, statuses)
        except MPI.Exception:
            for request in self._requests:
                if isinstance(request, Handle) and request.channel:
                    request.channel.may_hold_strays = True
            raise

    def _conclude(self, indices: Iterable[int], places: Iterable[int], statuses: Statuses) -> None:
        """Conclude our requests of these indices, each with its status at the matching place in `statuses`.

        As in MPI, a failure among several is told in its status, and the call fails with ERR_IN_STATUS.
        """
        failure = None
        for index, place in zip(indices, places, strict=True):
            status = None
            if statuses is not None:
                while len(statuses) <= place:
                    statuses.append(MPI.Status())
                status = statuses[place]
                status.error = MPI.SUCCESS
            request, _ = self._own[index]
            try:
                request.conclude(status)
            except MPI.Exception as error:
                failure = error
                if status is not None:
                    status.error = error.error_code
        if failure is not None:
            raise MPI.Exception(MPI.ERR_IN_STATUS) from failure


class _Peeking:
    """MPI's calls that leave a request as it is, under the names of those that finish it."""

    @staticmethod
    def Testall(requests: list[MPI.Request], statuses: Statuses) -> bool:
        return MPI.Request.Get_status_all(requests, statuses)

    @staticmethod
    def Testany(requests: list[MPI.Request], status: MPI.Status | None) -> tuple[int, bool]:
        return MPI.Request.Get_status_any(requests, status)

    @staticmethod
    def Testsome(requests: list[MPI.Request], statuses: Statuses) -> list[int] | None:
        return MPI.Request.Get_status_some(requests, statuses)


class PeekingGroup(Group):
    """Its tests leave all requests as they are."""

    _mpi = _Peeking

    def __init__(self, requests: Requests) -> None:
        super().__init__(requests)
        # Unlike its request, an operation can be concluded again and again.
        for index, (_, operation) in self._own.items():
            self._own[index] = operation, operation


class _Unpickling:
    """mpi4py's calls for pickled objects, under the names of those for buffers. It keeps the objects by index."""

    def __init__(self) -> None:
        self.objects: dict[int, Any] = {}

    def Waitany(self, requests: list[MPI.Request], status: MPI.Status | None) -> int:
        index, received = MPI.Request.waitany(requests, status)
        self.objects[index] = received
        return index

    def Testany(self, requests: list[MPI.Request], status: MPI.Status | None) -> tuple[int, bool]:
        index, found, received = MPI.Request.testany(requests, status)
        self.objects[index] = received
        return index, found

    def Testall(self, requests: list[MPI.Request], statuses: Statuses) -> bool:
        complete, received = MPI.Request.testall(requests, statuses)
        self.objects.update(enumerate(received or []))
        return complete

    def Testsome(self, requests: list[MPI.Request], statuses: Statuses) -> list[int] | None:
        indices, received = MPI.Request.testsome(requests, statuses)
        self.objects.update(zip(indices or [], received or [], strict=True))
        return indices


class _ObjectGroup(Group):
    """It unpickles what its plain requests receive."""

    def __init__(self, requests: Requests) -> None:
        super().__init__(requests)
        self._mpi = _Unpickling()

    def object_at(self, index: int) -> Any:
        return self._mpi.objects.get(index)

    def objects_at(self, indices: Iterable[int] | None) -> list[Any] | None:
        if indices is None:
            return None
        return [self.object_at(index) for index in indices]


def objects_of_wait_any(requests: Requests, status: MPI.Status | None = None) -> tuple[int, Any]:
    group = _ObjectGroup(requests)
    index = group.wait_any(status)
    return index, group.object_at(index)


def objects_of_wait_some(requests: Requests, statuses: Statuses = None) -> tuple[list[int] | None, list[Any] | None]:
    group = _ObjectGroup(requests)
    indices = group.wait_some(statuses)
    return indices, group.objects_at(indices)


def objects_of_test_all(requests: Requests, statuses: Statuses = None) -> tuple[bool, list[Any] | None]:
    group = _ObjectGroup(requests)
    if not group.test_all(statuses):
        return False, None
    return True, group.objects_at(range(len(requests)))


def objects_of_test_any(requests: Requests, status: MPI.Status | None = None) -> tuple[int, bool, Any]:
    group = _ObjectGroup(requests)
    index, found = group.test_any(status)
    return index, found, group.object_at(index)


def objects_of_test_some(requests: Requests, statuses: Statuses = None) -> tuple[list[int] | None, list[Any] | None]:
    group = _ObjectGroup(requests)
    indices = group.test_some(statuses)
    return indices, group.objects_at(indices)
