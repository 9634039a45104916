"""Messages as the simulator's tasks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hpcsift.compress.simulation.engine.event_loop import NOWHERE, Tasks
from hpcsift.compress.simulation.engine.fabric import Fabric
from hpcsift.compress.simulation.engine.fairness import HOPS
from hpcsift.compress.simulation.workloads.workload import Messages
from hpcsift.core.arrays import Bools, Floats, Ints


class Coding(NamedTuple):
    """Of each message. `choose_s` is the sender's time to choose a codec, and the rest counts only if it is `coded`."""

    coded: Bools
    choose_s: Floats
    sent_bytes: Floats
    encode_s: Floats
    decode_s: Floats
    chunks: Floats

    @classmethod
    def raw(cls, messages: Messages) -> "Coding":
        count = len(messages.bytes)
        no_time = np.zeros(count)
        return cls(
            coded=np.zeros(count, bool),
            choose_s=no_time,
            sent_bytes=messages.bytes,
            encode_s=no_time,
            decode_s=no_time,
            chunks=np.ones(count),
        )


class TaskGraph:
    """Collects tasks, many at a time, and the order among them."""

    def __init__(self) -> None:
        self._amounts: list[Floats] = []
        self._delays_s: list[Floats] = []
        self._routes: list[Ints] = []
        self._order = [np.empty((0, 2), int)]
        self._count = 0

    def add(
        self, amount: ArrayLike, route: Ints | None = None, *, after: Sequence[Ints] = (), delay_s: ArrayLike = 0.0
    ) -> Ints:
        """A task for each amount, each after its counterpart in each of `after`. Returns their numbers."""
        amounts = np.atleast_1d(np.asarray(amount, float))
        numbers = self._count + np.arange(len(amounts))
        self._count += len(numbers)
        if route is None:
            route = np.full((len(numbers), HOPS), NOWHERE)
        self._amounts.append(amounts)
        self._delays_s.append(np.broadcast_to(np.asarray(delay_s, float), amounts.shape))
        self._routes.append(route)
        for earlier in after:
            self.order(earlier, numbers)
        return numbers

    def order(self, earlier: Ints, later: Ints) -> None:
        """Each later task waits for its counterpart among the earlier. A single task is the counterpart of all."""
        self._order.append(np.stack(np.broadcast_arrays(earlier, later), axis=1))

    def tasks(self) -> Tasks:
        return Tasks(
            amount=np.concatenate(self._amounts),
            delay_s=np.concatenate(self._delays_s),
            route=np.concatenate(self._routes),
            order=np.concatenate(self._order),
        )


def send(graph: TaskGraph, fabric: Fabric, messages: Messages, coding: Coding, start: Ints, one_by_one: bool) -> Ints:
    """Each message after its task in `start`. Returns the tasks at whose ends the receivers have the data."""
    # Every message starts on its sender's core, which chooses the codec and encodes the first chunk.
    first_chunk_s = np.where(coding.coded, coding.encode_s / coding.chunks, 0.0)
    started = graph.add(coding.choose_s + first_chunk_s, fabric.core(messages.source), after=[start])

    encoded = started.copy()
    arrived = np.empty_like(started)
    raw = ~coding.coded
    route, latency_s = fabric.between(fabric.node_of(messages.source[raw]), fabric.node_of(messages.target[raw]))
    arrived[raw] = graph.add(messages.bytes[raw], route, after=[started[raw]], delay_s=latency_s)
    encoded[coding.coded], arrived[coding.coded] = _pipeline(graph, fabric, messages, coding, started)

    # A sender starts a message once it has encoded the one before, or once that has arrived.
    previous, following = _successive(messages.source)
    finished = arrived if one_by_one else encoded
    graph.order(finished[previous], started[following])
    return arrived


def _pipeline(graph: TaskGraph, fabric: Fabric, messages: Messages, coding: Coding, started: Ints) -> tuple[Ints, Ints]:
    """The coded messages' tasks. Returns those that end their encoding, and those that end their decoding.

    A message's first and last chunks are tasks of their own, and those between them run side by side in the three
    stages, which takes as long as a pipeline of all of them would.
    """
    coded = coding.coded
    source = messages.source[coded]
    target = messages.target[coded]
    route, latency_s = fabric.between(fabric.node_of(source), fabric.node_of(target))
    sender = fabric.core(source)
    receiver = fabric.core(target)

    chunks = coding.chunks[coded]
    chunk_bytes = coding.sent_bytes[coded] / chunks
    chunk_encode_s = coding.encode_s[coded] / chunks
    chunk_decode_s = coding.decode_s[coded] / chunks
    middle_bytes = chunk_bytes * np.maximum(chunks - 2, 0)
    last_bytes = np.where(chunks > 1, chunk_bytes, 0.0)

    first_encoded = started[coded]
    all_encoded = graph.add(chunk_encode_s * (chunks - 1), sender, after=[first_encoded])
    first_sent = graph.add(chunk_bytes, route, after=[first_encoded])
    middle_sent = graph.add(middle_bytes, route, after=[first_sent])
    last_sent = graph.add(last_bytes, route, after=[middle_sent, all_encoded])
    last_arrived = graph.add(np.zeros(len(chunks)), after=[last_sent], delay_s=latency_s)
    rest_decoded = graph.add(chunk_decode_s * (chunks - 1), receiver, after=[first_sent], delay_s=latency_s)
    all_decoded = graph.add(chunk_decode_s, receiver, after=[last_arrived, rest_decoded])
    return all_encoded, all_decoded


def _successive(source: Ints) -> tuple[Ints, Ints]:
    """The pairs of messages that one rank sends right after each other."""
    by_sender = np.argsort(source, kind="stable")
    same_sender = np.diff(source[by_sender]) == 0
    return by_sender[:-1][same_sender], by_sender[1:][same_sender]
