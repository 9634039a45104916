"""What the answer calls the threads. Paraver's `1.13.1` is rank 12 to whoever wrote the program."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from hpcsift.core.words import listing, plural
from hpcsift.recording.job.folder import is_recording
from hpcsift.threads.measurements import Run

# Paraver names a thread by its application, its task and its number in the task, all counted from 1.
_PARAVER = re.compile(r"1\.([1-9][0-9]{0,8})\.([1-9][0-9]{0,8})")
_MASTER_THREAD = re.compile(r"\d+\.\d+\.1")
_SCORE_P = re.compile(r"MPI Rank ([0-9]{1,9})")
_RANK_AND_THREAD = re.compile(r"([0-9]{1,9})\.([0-9]{1,9})")
# More ranges than this are counted and not listed.
_MOST_RANGES = 4

# The first and the last of some numbers that count up.
_Span = tuple[int, int]


@dataclass(frozen=True)
class Naming:
    """Turns the input's ids into words. The fields are those of the same name in `ThreadsResult`."""

    noun: str
    numbering: str

    @classmethod
    def of(cls, run: Run) -> "Naming":
        def all_match(pattern: re.Pattern[str]) -> bool:
            return all(map(pattern.fullmatch, run.threads))

        if all_match(_PARAVER):
            if len(run.threads) > 1 and all_match(_MASTER_THREAD):
                return cls("rank", "ranks")
            has_one_rank = all(thread.startswith("1.1.") for thread in run.threads)
            return cls("thread", "threads" if has_one_rank else "ranks_and_threads")
        if all_match(_SCORE_P):
            return cls("rank", "ranks")
        if all_match(_RANK_AND_THREAD) and is_recording(run.origin):
            return cls("thread", "ranks_and_threads")
        are_ranks = len(run.threads) > 1 and (run.of_ranks or all_match(_MASTER_THREAD))
        return cls("rank" if are_ranks else "thread", "ids")

    @property
    def heading(self) -> str:
        """What stands above a column of labels, or below an axis of them."""
        return "rank.thread" if self.numbering == "ranks_and_threads" else self.noun

    def label(self, thread_id: str) -> str:
        """For a table or an axis: `12`, or `3.2` for a thread of rank 3."""
        if self.numbering == "ids":
            return thread_id
        rank, thread = _numbers_of(thread_id)
        return {"ranks": f"{rank}", "threads": f"{thread}", "ranks_and_threads": f"{rank}.{thread}"}[self.numbering]

    def name(self, thread_id: str) -> str:
        """For a sentence: `rank 12`, or `thread 2 of rank 3`."""
        return self.members([thread_id], 1)

    def to_look_up(self, thread_id: str) -> str:
        """For advice, with the id by which a viewer of the trace knows it."""
        if self.numbering == "ids":
            return f"{self.noun} `{thread_id}`"
        if self.is_renumbered(thread_id):
            return f"{self.name(thread_id)} (`{thread_id}`)"
        return self.name(thread_id)

    def is_renumbered(self, thread_id: str) -> bool:
        return self.numbering != "ids" and _PARAVER.fullmatch(thread_id) is not None

    def members(self, ranges: Sequence[str], size: int) -> str:
        """`ranks 12-15`, from the ranges of ids of `size` threads."""
        spelled = self.spans(ranges)
        if len(spelled) > _MOST_RANGES:
            return f"{plural(size, self.noun)} ({', '.join(spelled[: _MOST_RANGES - 1])}, ...)"
        if self.numbering == "ranks_and_threads":
            return listing(spelled)
        return f"{self.noun}{'s' if size > 1 else ''} {listing(spelled)}"

    def is_plural(self, ranges: Sequence[str], size: int) -> bool:
        """Of the words of `members`, in which `thread 0 of ranks 0-3` is a singular."""
        return size > 1 and not re.fullmatch(r"thread \d+ of ranks \S+", self.members(ranges, size))

    def spans(self, ranges: Sequence[str]) -> list[str]:
        """The ranges of ids as ranges of numbers: `12-15`, or `threads 1-3 of ranks 0-7`."""
        if self.numbering == "ids":
            return list(ranges)
        blocks = [_block(ids) for ids in ranges]
        if self.numbering == "ranks":
            return [_written(ranks) for ranks, _ in blocks]
        if self.numbering == "threads":
            return [_written(threads) for _, threads in blocks]
        return [f"{_named('thread', threads)} of {_named('rank', ranks)}" for ranks, threads in _joined(blocks)]


def _numbers_of(thread_id: str) -> tuple[int, int]:
    """The rank and the thread, counted from 0 as MPI and OpenMP do."""
    if found := _PARAVER.fullmatch(thread_id):
        return int(found[1]) - 1, int(found[2]) - 1
    if found := _SCORE_P.fullmatch(thread_id):
        return int(found[1]), 0
    rank, thread = thread_id.split(".")
    return int(rank), int(thread)


def _block(ids: str) -> tuple[_Span, _Span]:
    """The ranks and the threads of a range such as `1.5.1-1.8.1`."""
    first, _, last = ids.partition("-")
    first_rank, first_thread = _numbers_of(first)
    last_rank, last_thread = _numbers_of(last or first)
    return (first_rank, last_rank), (first_thread, last_thread)


def _joined(blocks: list[tuple[_Span, _Span]]) -> list[tuple[_Span, _Span]]:
    """Neighbouring ranks that have the same threads become one block."""
    joined: list[tuple[_Span, _Span]] = []
    for ranks, threads in sorted(blocks, key=lambda block: block[::-1]):
        if joined:
            earlier_ranks, earlier_threads = joined[-1]
            if earlier_threads == threads and earlier_ranks[1] + 1 == ranks[0]:
                joined[-1] = (earlier_ranks[0], ranks[1]), threads
                continue
        joined.append((ranks, threads))
    return sorted(joined)


def _written(span: _Span) -> str:
    first, last = span
    return str(first) if first == last else f"{first}-{last}"


def _named(noun: str, span: _Span) -> str:
    return f"{noun}{'s' if span[0] != span[1] else ''} {_written(span)}"
