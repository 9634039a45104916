"""A message that travels in chunks, on the sender's side.

The receiver can ask for the chunks only once it has read the envelope, and it may sit in a barrier until the sender
joins it. So the chunks are private copies, and the sender may leave before they do. Yet many MPI libraries move data
only while the sender is inside one of their calls, so it stays whenever that is safe.
"""

import time
from collections import deque
from typing import ClassVar

import numpy as np
from mpi4py import MPI

from hpcsift.compress.runtime import progress
from hpcsift.compress.runtime.channel import Channel
from hpcsift.compress.runtime.links import Link, Timing
from hpcsift.compress.runtime.wire import Envelope

# No receive is posted yet. A plain send would wait too, so the bound only guards against a library that would not.
_PATIENCE_UNMATCHED_S = 1.0
# A receive has matched, and its owner does not ask for the chunks: it is in a call that is not ours.
_PATIENCE_MATCHED_S = 2e-3


class Flight:
    pending_bytes: ClassVar[int] = 0  # in the copies of all flights

    def __init__(self, channel: Channel, comm: MPI.Comm, envelope: Envelope, dest: int, tag: int) -> None:
        # It is synchronous so that its end tells that a receive has matched.
        self._envelope = MPI.Comm.Issend(comm, envelope.packed(), dest, tag)
        self._channel, self._dest, self._tag = channel, dest, envelope.tag
        # The receiver answers once it has asked for all chunks, and again with its wait for the timed ones.
        self._claim = channel.private.Irecv(bytearray(), dest, envelope.tag + 1)
        self._waited_s = np.zeros(1)
        self._report = MPI.Request()
        if envelope.timed_chunks:
            self._report = channel.private.Irecv(self._waited_s, dest, envelope.tag + 1)
        self._chunks: deque[tuple[MPI.Request, int]] = deque()
        self.held_bytes = 0
        self.timed_chunks_here = envelope.timed_chunks
        self.timing: tuple[Link, Timing] | None = None
        self.promised = False  # the user was told that the send is complete
        self._posting = True
        self._over = False
        self._patient_until: float | None = None
        self._seen: tuple[float, float] | None = None
        self._present_s = self._absent_s = 0.0
        channel.hold()
        with progress.lock:
            progress.flights[self] = None

    def post(self, chunk: bytes) -> None:
        with progress.lock:
            self._chunks.append((self._channel.private.Isend(chunk, self._dest, self._tag), len(chunk)))
            self.held_bytes += len(chunk)
            Flight.pending_bytes += len(chunk)
            self._reap()

    def close(self) -> None:
        """All chunks are posted."""
        self._posting = False
        self._seen = time.perf_counter(), progress.attention.now()

    @property
    def has_left(self) -> bool:
        return not self._chunks

    def poll(self) -> bool:
        if self._over:
            return True
        if self._envelope and self._envelope.Test():
            self._patient_until = None
        reported = self._claim.Test() and self._report.Test()
        if self.timed_chunks_here > 0 and self._seen and not reported:
            self._note_absence(*self._seen)
        self._reap()
        if reported and self.timing:
            (link, timing), self.timing = self.timing, None
            waited_s = float(self._waited_s[0])
            link.learn(timing._replace(waited_s=waited_s, present_s=self._present_s, absent_s=self._absent_s))
        if reported and not (self._posting or self._chunks or self._envelope):
            self._over = True
            self._channel.release()
        return self._over

    def out_of_patience(self) -> bool:
        """Never, once the receiver has asked for the chunks: then MPI delivers them whatever it does next."""
        if not self._claim:
            return False
        now = time.perf_counter()
        if self._patient_until is None:
            self._patient_until = now + (_PATIENCE_UNMATCHED_S if self._envelope else _PATIENCE_MATCHED_S)
        return now > self._patient_until

    def is_complete(self) -> bool:
        """For the user."""
        if self.poll():
            progress.flights.pop(self, None)
        self.promised = self.promised or self.has_left or self.out_of_patience()
        return self.promised

    def conclude(self, status: MPI.Status | None) -> None:
        """A send's status holds nothing but that it was not cancelled."""
        if status is not None:
            status.Set_cancelled(False)

    def wait(self) -> None:
        progress.wait_until(self.is_complete)

    def cancel(self) -> None:
        """MPI allows the cancelling of a send to fail."""

    def free(self) -> None:
        self.promised = True

    def abandon(self) -> None:
        """Before MPI ends. The answers are only of use to a sender that goes on."""
        for answer in (self._claim, self._report):
            if answer:
                answer.Cancel()
                answer.Wait()

    def _reap(self) -> None:
        while self._chunks and self._chunks[0][0].Test():
            size = self._chunks.popleft()[1]
            self.held_bytes -= size
            Flight.pending_bytes -= size
            self.timed_chunks_here -= 1

    def _note_absence(self, wall_before: float, attention_before: float) -> None:
        self._seen = wall, attention = time.perf_counter(), progress.attention.now()
        self._present_s += attention - attention_before
        self._absent_s += wall - wall_before - (attention - attention_before)
