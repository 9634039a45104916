"""Asking the other analyses about a job. Their code is loaded only if the recording has something for them."""

from dataclasses import replace
from functools import partial

from hpcsift import compress, power, threads
from hpcsift.core.compute.workers import Workers
from hpcsift.core.errors import InputError, Notice, reason_of
from hpcsift.job.result import JobResult
from hpcsift.recording.job.contents import Recording
from hpcsift.recording.job.folder import is_recording
from hpcsift.report.shown import ShownResult

# The page of `threads` compares all pairs, which beyond this takes longer than the whole answer.
_MOST_COMPARED_THREADS = 1024


def with_companions(result: JobResult, recording: Recording, seed: int, workers: Workers) -> JobResult:
    """The result with its pages, energy and compression. What fails is entered in `not_measured`."""
    result = replace(result, pages=recording.pages)
    thread_count = recording.threads.height
    if thread_count > 1 and is_recording(recording.origin):
        result = replace(
            result, companions={"threads": partial(_threads, recording.origin, thread_count, seed, workers)}
        )
    if recording.power_folder is not None:
        try:
            result = _with_energy(result, recording.power_folder, seed, workers)
        except Exception as error:
            result = _without(result, "energy", f"The power was sampled, but cannot be used: {reason_of(error)}")
    if recording.messages_folder is not None:
        try:
            result = _with_compression(result, recording.messages_folder, recording.origin, seed)
        except Exception as error:
            result = _without(result, "messages", f"They were recorded, but cannot be used: {reason_of(error)}")
    return result


def _threads(origin: str, count: int, seed: int, workers: Workers) -> ShownResult:
    """The folder is read again, so that a result does not keep its whole recording in memory."""
    if count > _MOST_COMPARED_THREADS:
        raise InputError(f"it is left out above {_MOST_COMPARED_THREADS:,} threads. Run `hpcsift threads` on the job.")
    return threads.analyze(origin, seed=seed, workers=workers)


def _with_energy(result: JobResult, folder: str, seed: int, workers: Workers) -> JobResult:
    from hpcsift.job.companions.energy import energy_of

    trace = power.read(folder)
    notices = [Notice(notice.code, f"of the energy: {notice.message}") for notice in trace.notices]
    return replace(
        result,
        energy=energy_of(trace),
        warnings=(*result.warnings, *notices),
        companions={**result.companions, "power": partial(power.analyze, trace, seed=seed, workers=workers)},
    )


def _with_compression(result: JobResult, folder: str, origin: str, seed: int) -> JobResult:
    from hpcsift.compress.wording import rate
    from hpcsift.job.companions.compression import ASSUMED_LINK_BIT_PER_S, compression_of

    link = rate(ASSUMED_LINK_BIT_PER_S)
    predicted = compress.analyze(folder, link=link, seed=seed)
    assumed = Notice("assumed_link", f"the link of {link} is an assumption. Give your own with --link.")
    predicted = replace(predicted, warnings=(assumed, *predicted.warnings))
    return replace(
        result,
        compression=compression_of(predicted, origin, result.efficiency.communication),
        companions={**result.companions, "compress": lambda: predicted},
    )


def _without(result: JobResult, part: str, reason: str) -> JobResult:
    return replace(result, not_measured={**result.not_measured, part: reason})
