"""A message that travels in pieces, on the sender's side.

The receiver can ask for the pieces only once it has read the envelope, and it may sit in a barrier until the sender
joins it. So the pieces are private copies, and the sender may leave before they do. Yet many MPI libraries move data
only while the sender is inside one of their calls, so it stays whenever that is safe.

The receiver answers twice. Its claim says that it has asked for all pieces. Its report, which comes only for a timed
message, says how long it waited.
"""

import time
from collections import Counter, deque

from mpi4py import MPI

from hpcsift.compress.runtime.choosing.links import Link, Timing
from hpcsift.compress.runtime.transport import polling
from hpcsift.compress.runtime.transport.duplicate import Channel
from hpcsift.compress.runtime.transport.parcel import Outgoing
from hpcsift.compress.runtime.transport.wire import REPORT, Envelope

# How long a send waits while no receive is posted. A plain send would wait too, so the bound only guards against a
# library in which it would not.
_PATIENCE_UNMATCHED_S = 1.0
# How long it waits once a receive has matched. A receiver that does not claim by then is in a call that is not ours.
_PATIENCE_MATCHED_S = 2e-3
# Unclaimed pieces take up room at the receiver. libfabric's TCP keeps 64 such messages of a peer and then stops
# reading, so that a barrier's message behind them never arrives. The program needs some of the 64 too.
_MOST_UNCLAIMED = 24
# One message takes no more of that room than this, so that the next can still go in pieces.
_MOST_PIECES = 16

# The unclaimed pieces of all communicators, by the receiver's rank in the world.
_unclaimed: Counter[int] = Counter()


def room_for_pieces(channel: Channel, dest: int) -> int:
    room = _MOST_UNCLAIMED - _unclaimed[channel.world_ranks[dest]]
    return max(min(room, _MOST_PIECES), 0)


class Flight(Outgoing):
    """Making it sends the envelope. Then each piece is posted, and then it is closed."""

    def __init__(self, channel: Channel, comm: MPI.Comm, envelope: Envelope, pieces: int, dest: int, tag: int) -> None:
        # The send is synchronous, so that its end tells that a receive has matched.
        self._envelope = MPI.Comm.Issend(comm, envelope.packed(), dest, tag)
        self._channel = channel
        self._dest = dest
        self._piece_tag = envelope.tag
        self._piece_count = pieces

        answer_tag = envelope.tag + 1
        self._claim = channel.private.Irecv(bytearray(), dest, answer_tag)
        self._report_buffer = bytearray(REPORT.size)
        if envelope.timed_pieces:
            self._report = channel.private.Irecv(self._report_buffer, dest, answer_tag)
        else:
            self._report = MPI.Request()

        # The pieces that have not left yet, each with its size.
        self._pieces: deque[tuple[MPI.Request, int]] = deque()
        self.held_bytes = 0
        self.timed_pieces_here = envelope.timed_pieces
        # Whether the user was told that the send is complete.
        self.promised = False
        self._is_posting = True
        self._is_over = False
        self._patient_until: float | None = None

        # For a timed message: the link that will learn from it, and what is known before the report comes.
        self.timing: tuple[Link, Timing] | None = None
        self._started = time.perf_counter()
        # The wall clock and the attention clock at the last poll.
        self._last_poll: tuple[float, float] | None = None
        self._present_s = 0.0
        self._absent_s = 0.0
        # The flight's age at the last two polls without a report. The earlier one counts, since the first poll after
        # a pause may miss a report that has long arrived.
        self._unanswered_s = deque([0.0], maxlen=2)

        channel.hold()
        with polling.lock:
            _unclaimed[channel.world_ranks[dest]] += pieces
            polling.flights[self] = None

    def post(self, piece: bytes) -> None:
        size = len(piece)
        with polling.lock:
            request = self._channel.private.Isend(piece, self._dest, self._piece_tag)
            self._pieces.append((request, size))
            self.held_bytes += size
            Outgoing.pending_bytes += size
            self._drop_sent_pieces()

    def close(self) -> None:
        """Note that all pieces are posted."""
        self._is_posting = False
        self._last_poll = time.perf_counter(), polling.attention.now()

    @property
    def pieces_here(self) -> int:
        return len(self._pieces)

    def poll(self) -> bool:
        if self._is_over:
            return True
        if self._envelope and self._envelope.Test():
            self._patient_until = None  # from here on the shorter patience holds
        if self._claim and self._claim.Test():
            _unclaimed[self._channel.world_ranks[self._dest]] -= self._piece_count
        answered = not self._claim and self._report.Test()
        if self.timed_pieces_here > 0 and self._last_poll and not answered:
            self._note_absence(*self._last_poll)
        self._drop_sent_pieces()
        if self.timing:
            if answered:
                self._learn(*self.timing)
            else:
                self._unanswered_s.append(time.perf_counter() - self._started)
        if answered and not (self._is_posting or self._pieces or self._envelope):
            self._is_over = True
            self._channel.release()
        return self._is_over

    def out_of_patience(self) -> bool:
        """Whether to stop waiting. Once the pieces are claimed, MPI delivers them whatever the receiver does next."""
        if not self._claim:
            return False
        now = time.perf_counter()
        if self._patient_until is None:
            patience_s = _PATIENCE_UNMATCHED_S if self._envelope else _PATIENCE_MATCHED_S
            self._patient_until = now + patience_s
        return now > self._patient_until

    def is_complete(self) -> bool:
        if super().is_complete() or not self._pieces or self.out_of_patience():
            self.promised = True
        return self.promised

    def free(self) -> None:
        self.promised = True

    def abandon(self) -> None:
        """Stop expecting answers before MPI ends. They are only of use to a sender that goes on."""
        for answer in (self._claim, self._report):
            if answer:
                answer.Cancel()
                answer.Wait()

    def _drop_sent_pieces(self) -> None:
        while self._pieces:
            request, size = self._pieces[0]
            if not request.Test():
                return
            self._pieces.popleft()
            self.held_bytes -= size
            Outgoing.pending_bytes -= size
            self.timed_pieces_here -= 1

    def _learn(self, link: Link, timing: Timing) -> None:
        waited_s, whole_wait_s = REPORT.unpack(self._report_buffer)
        complete = timing._replace(
            waited_s=waited_s,
            present_s=self._present_s,
            absent_s=self._absent_s,
            whole_wait_s=whole_wait_s,
            unanswered_s=self._unanswered_s[0],
        )
        link.learn(complete)
        self.timing = None

    def _note_absence(self, wall_before: float, attention_before: float) -> None:
        """Divide the time since the last poll into waiting for messages and other work."""
        wall = time.perf_counter()
        attention = polling.attention.now()
        self._last_poll = wall, attention
        present_s = attention - attention_before
        self._present_s += present_s
        self._absent_s += wall - wall_before - present_s
