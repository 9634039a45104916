"""A message that travels in pieces, on the sender's side.

The receiver can ask for the pieces only once it has read the envelope, and it may sit in a barrier until the sender
joins it. So the pieces are private copies, and the sender may leave before they do. Yet many MPI libraries move data
only while the sender is inside one of their calls, so it stays whenever that is safe.
"""

import time
from collections import Counter, deque

from mpi4py import MPI

from hpcsift.compress.runtime.choosing.links import Link, Timing
from hpcsift.compress.runtime.transport import polling as progress
from hpcsift.compress.runtime.transport.duplicate import Channel
from hpcsift.compress.runtime.transport.parcel import Outgoing
from hpcsift.compress.runtime.transport.wire import REPORT, Envelope

# No receive is posted yet. A plain send would wait too, so the bound only guards against a library that would not.
_PATIENCE_UNMATCHED_S = 1.0
# A receive has matched, and its owner does not ask for the pieces: it is in a call that is not ours.
_PATIENCE_MATCHED_S = 2e-3
# Pieces that were not asked for yet take up room at the receiver. libfabric's TCP keeps 64 such messages of a peer and
# then stops reading, so that a barrier's message behind them never arrives. The program needs some of the 64 too.
_MOST_UNCLAIMED, _MOST_PIECES = 24, 16
_unclaimed: Counter[int] = Counter()  # by the receiver's rank in the world


def room_for_pieces(channel: Channel, dest: int) -> int:
    return max(min(_MOST_UNCLAIMED - _unclaimed[channel.world_ranks[dest]], _MOST_PIECES), 0)


class Flight(Outgoing):
    def __init__(self, channel: Channel, comm: MPI.Comm, envelope: Envelope, pieces: int, dest: int, tag: int) -> None:
        # It is synchronous so that its end tells that a receive has matched.
        self._envelope = MPI.Comm.Issend(comm, envelope.packed(), dest, tag)
        self._channel, self._dest, self._tag = channel, dest, envelope.tag
        # The receiver answers once it has asked for all pieces, and again with its wait for the timed ones.
        self._claim = channel.private.Irecv(bytearray(), dest, envelope.tag + 1)
        self._waits = bytearray(REPORT.size)
        self._report = MPI.Request()
        if envelope.timed_pieces:
            self._report = channel.private.Irecv(self._waits, dest, envelope.tag + 1)
        self._pieces: deque[tuple[MPI.Request, int]] = deque()
        self.held_bytes = 0
        self.timed_pieces_here = envelope.timed_pieces
        self.timing: tuple[Link, Timing] | None = None
        self.promised = False  # the user was told that the send is complete
        self._posting = True
        self._over = False
        self._patient_until: float | None = None
        self._seen: tuple[float, float] | None = None
        self._present_s = self._absent_s = 0.0
        # The last look but one counts: the first after a pause may miss a report that has long arrived.
        self._started, self._unanswered_s = time.perf_counter(), deque([0.0], maxlen=2)
        self._unclaimed = pieces
        channel.hold()
        with progress.lock:
            _unclaimed[channel.world_ranks[dest]] += pieces
            progress.flights[self] = None

    def post(self, piece: bytes) -> None:
        with progress.lock:
            self._pieces.append((self._channel.private.Isend(piece, self._dest, self._tag), len(piece)))
            self.held_bytes += len(piece)
            Outgoing.pending_bytes += len(piece)
            self._reap()

    def close(self) -> None:
        """All pieces are posted."""
        self._posting = False
        self._seen = time.perf_counter(), progress.attention.now()

    @property
    def pieces_here(self) -> int:
        return len(self._pieces)

    def poll(self) -> bool:
        if self._over:
            return True
        if self._envelope and self._envelope.Test():
            self._patient_until = None
        if self._claim and self._claim.Test():
            _unclaimed[self._channel.world_ranks[self._dest]] -= self._unclaimed
        reported = not self._claim and self._report.Test()
        if self.timed_pieces_here > 0 and self._seen and not reported:
            self._note_absence(*self._seen)
        self._reap()
        if self.timing and reported:
            self._learn(*self.timing)
        elif self.timing:
            self._unanswered_s.append(time.perf_counter() - self._started)
        if reported and not (self._posting or self._pieces or self._envelope):
            self._over = True
            self._channel.release()
        return self._over

    def out_of_patience(self) -> bool:
        """Never, once the receiver has asked for the pieces: then MPI delivers them whatever it does next."""
        if not self._claim:
            return False
        now = time.perf_counter()
        if self._patient_until is None:
            self._patient_until = now + (_PATIENCE_UNMATCHED_S if self._envelope else _PATIENCE_MATCHED_S)
        return now > self._patient_until

    def is_complete(self) -> bool:
        self.promised |= super().is_complete() or not self._pieces or self.out_of_patience()
        return self.promised

    def free(self) -> None:
        self.promised = True

    def abandon(self) -> None:
        """Before MPI ends. The answers are only of use to a sender that goes on."""
        for answer in (self._claim, self._report):
            if answer:
                answer.Cancel()
                answer.Wait()

    def _reap(self) -> None:
        while self._pieces and self._pieces[0][0].Test():
            size = self._pieces.popleft()[1]
            self.held_bytes -= size
            Outgoing.pending_bytes -= size
            self.timed_pieces_here -= 1

    def _learn(self, link: Link, timing: Timing) -> None:
        waited_s, whole_wait_s = REPORT.unpack(self._waits)
        timing = timing._replace(waited_s=waited_s, present_s=self._present_s, absent_s=self._absent_s)
        link.learn(timing._replace(whole_wait_s=whole_wait_s, unanswered_s=self._unanswered_s[0]))
        self.timing = None

    def _note_absence(self, wall_before: float, attention_before: float) -> None:
        self._seen = wall, attention = time.perf_counter(), progress.attention.now()
        self._present_s += attention - attention_before
        self._absent_s += wall - wall_before - (attention - attention_before)
