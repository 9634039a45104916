"""Messages as the simulator's tasks."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hpcsift.compress.simulation.engine.events import NOWHERE, Tasks
from hpcsift.compress.simulation.engine.fabric import Fabric
from hpcsift.compress.simulation.engine.fairness import HOPS
from hpcsift.compress.simulation.workloads.workload import Messages
from hpcsift.core.arrays import Bools, Floats, Ints


class Coding(NamedTuple):
    """Of each message. `look_s` is the sender's time to choose, and the rest counts only if it is `coded`."""

    coded: Bools
    look_s: Floats
    sent_bytes: Floats
    encode_s: Floats
    decode_s: Floats
    chunks: Floats

    @classmethod
    def raw(cls, messages: Messages) -> "Coding":
        none = np.zeros(len(messages.bytes))
        return cls(none > 0, none, messages.bytes, none, none, none + 1)


class Plan:
    """Collects tasks, many at a time."""

    def __init__(self) -> None:
        self._parts: list[tuple[Floats, Floats, Ints]] = []
        self._order = [np.empty((0, 2), int)]
        self._count = 0

    def add(self, amount: ArrayLike, route: Ints | None = None, *after: Ints, delay_s: ArrayLike = 0.0) -> Ints:
        """A task for each amount, each after its counterpart in each of `after`. Returns their numbers."""
        amounts = np.atleast_1d(np.asarray(amount, float))
        numbers = self._count + np.arange(len(amounts))
        self._count += len(numbers)
        route = np.full((len(numbers), HOPS), NOWHERE) if route is None else route
        self._parts.append((amounts, np.broadcast_to(np.asarray(delay_s, float), amounts.shape), route))
        for earlier in after:
            self.order(earlier, numbers)
        return numbers

    def order(self, earlier: Ints, later: Ints) -> None:
        self._order.append(np.stack(np.broadcast_arrays(earlier, later), axis=1))

    def tasks(self) -> Tasks:
        amount, delay_s, route = (np.concatenate(column) for column in zip(*self._parts, strict=True))
        return Tasks(amount, delay_s, route, np.concatenate(self._order))


def send(plan: Plan, fabric: Fabric, messages: Messages, coding: Coding, start: Ints, one_by_one: bool) -> Ints:
    """Each message after its task in `start`. Returns the tasks at whose ends the receivers have the data.

    A sender codes one message after another. A coded message's first and last chunks are tasks of their own, and
    those between them run side by side in the three stages, which takes as long as a pipeline of all of them would.
    """
    route, latency = fabric.between(fabric.node_of(messages.source), fabric.node_of(messages.target))
    coded, sender = coding.coded, fabric.core(messages.source)
    first_encoded = plan.add(coding.look_s + coded * coding.encode_s / coding.chunks, sender, start)
    encoded, arrived = first_encoded.copy(), first_encoded.copy()
    arrived[~coded] = plan.add(messages.bytes[~coded], route[~coded], first_encoded[~coded], delay_s=latency[~coded])

    count, link, receiver = coding.chunks[coded], route[coded], fabric.core(messages.target[coded])
    size, encode_s, decode_s = (whole[coded] / count for whole in (coding.sent_bytes, coding.encode_s, coding.decode_s))
    encoded[coded] = plan.add(encode_s * (count - 1), sender[coded], first_encoded[coded])
    first_sent = plan.add(size, link, first_encoded[coded])
    middle_sent = plan.add(size * np.maximum(count - 2, 0), link, first_sent)
    last_sent = plan.add(size * (count > 1), link, middle_sent, encoded[coded])
    last_arrived = plan.add(0 * size, None, last_sent, delay_s=latency[coded])
    rest_decoded = plan.add(decode_s * (count - 1), receiver, first_sent, delay_s=latency[coded])
    arrived[coded] = plan.add(decode_s, receiver, last_arrived, rest_decoded)

    turn = np.argsort(messages.source, kind="stable")
    same_sender = np.diff(messages.source[turn]) == 0
    plan.order((arrived if one_by_one else encoded)[turn[:-1][same_sender]], first_encoded[turn[1:][same_sender]])
    return arrived
