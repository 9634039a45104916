"""What `compress run` gives real programs. It takes about 40 minutes, on a machine that is otherwise idle."""

import functools
import itertools
import json
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks import applications
from benchmarks.applications import APPLICATIONS, Application, Network, Run
from benchmarks.timing import COMMAND
from tests.compress.apply.pacing import steps_to_follow
from tests.compress.apply.trials import PROGRAMS
from tests.rigs import link

SHARED_LINK = Network("a shared link of 100 Mb/s", 100)
SLOW_CLUSTER = Network("full-duplex links of 100 Mb/s", 100, is_full_duplex=True)
FAST_CLUSTER = Network("full-duplex links of 1 Gb/s", 1000, is_full_duplex=True)
SHARED_MEMORY = Network("shared memory")

FEWER_BYTES = {"LJ": 2.0, "PPPM": 2.05, "GROMACS": 1.38, "QE": 1.25}
FASTER = {"LJ": 1.65, "PPPM": 1.75, "GROMACS": 1.2, "QE": 1.15}
MOST_SLOWDOWN = {SHARED_MEMORY: 1.03, FAST_CLUSTER: 1.05}
ROUNDS = 5
STATED_LINK = {"HPCSIFT_COMPRESS_LINK": "100000000"}
LARGE_EAGER_LIMIT = {"OMPI_MCA_btl_tcp_eager_limit": str(2**20)}


@functools.cache
def workspace() -> tempfile.TemporaryDirectory[str]:
    """The inputs, and an export, which spares each run the start of hpcsift itself."""
    temporary = tempfile.TemporaryDirectory()
    applications.prepare(Path(temporary.name))
    exporting = ["compress", "run", "--export", f"{temporary.name}/layer", "--mpicc", "mpicc.openmpi"]
    subprocess.run([*COMMAND, *exporting], check=True, capture_output=True)
    return temporary


def plain(application: Application, network: Network, **options: object) -> Run:
    return applications.run(application, network, Path(workspace().name), **options)


def compressed(application: Application, network: Network, **options: object) -> Run:
    folder = workspace().name
    stats = {"HPCSIFT_COMPRESS_STATS": f"{folder}/stats.json"}
    run = plain(application, network, before=[f"{folder}/layer/run"], **stats, **options)
    if not last_stats()["active"]:
        raise RuntimeError(last_stats()["reason"])
    return run


def last_stats() -> dict[str, object]:
    return json.loads(Path(workspace().name, "stats.json").read_text())


def median_seconds(*ways: Callable[[], Run]) -> list[float]:
    """Of runs in turn, which must all have the same result."""
    rounds = [[way() for way in ways] for _ in range(ROUNDS)]
    if len({run.result for runs in rounds for run in runs}) > 1:
        raise RuntimeError("the results differ")
    return [statistics.median(run.seconds for run in runs) for runs in zip(*rounds, strict=True)]


def verdict(is_met: bool) -> str:
    return "met" if is_met else "MISSED"


def results_and_bytes() -> None:
    if not applications.is_installed():
        return
    for application in APPLICATIONS:
        for ranks in (2, 4):
            theirs = plain(application, SHARED_LINK, ranks=ranks)
            ours = compressed(application, SHARED_LINK, ranks=ranks, **STATED_LINK)
            likeness = "the same result" if ours.result and ours.result == theirs.result else "ANOTHER RESULT"
            ratio = theirs.loopback_bytes / ours.loopback_bytes
            line = f"{application.name} on {ranks} ranks: {likeness}, {ratio:.2f} times fewer bytes on the link"
            if ranks == 2:
                target = FEWER_BYTES[application.name]
                line += f" (target {target}, {verdict(ratio >= target)})"
            print(line, flush=True)


def whole_runs() -> None:
    if not applications.is_installed():
        return
    for network in (SHARED_LINK, SLOW_CLUSTER):
        for application in APPLICATIONS:
            plain_s, eager_s, ours_s, both_s = median_seconds(
                functools.partial(plain, application, network),
                functools.partial(plain, application, network, **LARGE_EAGER_LIMIT),
                functools.partial(compressed, application, network),
                functools.partial(compressed, application, network, **LARGE_EAGER_LIMIT),
            )
            line = f"{application.name} on {network.name}: {plain_s:.2f} s plain, {plain_s / ours_s:.2f} times as fast"
            if network == SHARED_LINK:
                target = FASTER[application.name]
                line += f" (target {target}, {verdict(plain_s / ours_s >= target)})"
            line += f"; an eager limit of 1 MiB alone {plain_s / eager_s:.2f}, and both {plain_s / both_s:.2f}"
            print(line, flush=True)


def predictions() -> None:
    """To be set beside the gains on full-duplex links, which is the network that the analysis assumes."""
    if not applications.is_installed():
        return
    for application in APPLICATIONS:
        with tempfile.TemporaryDirectory() as folder:
            recording = f"{folder}/messages"
            plain(application, SHARED_MEMORY, before=[*COMMAND, "compress", "record", "-o", recording, "--"])
            analysis = [*COMMAND, "compress", recording, "--link", "100Mb/s", "--ranks-per-link", "1", "--json"]
            answer = json.loads(subprocess.run(analysis, check=True, capture_output=True).stdout)
        print(f"{application.name} at 100 Mb/s is predicted to run {answer['run']['speedup']:.2f} times as fast")


def harm() -> None:
    if not applications.is_installed():
        return
    for network, limit in MOST_SLOWDOWN.items():
        for application in APPLICATIONS:
            plain_s, ours_s = median_seconds(
                functools.partial(plain, application, network, is_long=True),
                functools.partial(compressed, application, network, is_long=True),
            )
            ratio = ours_s / plain_s
            print(
                f"{application.name} on {network.name}: {plain_s:.1f} s plain, {ratio:.3f} times as long "
                f"(target {limit} at most, {verdict(ratio <= limit)}), {last_stats()['ratio']:.2f} times fewer bytes",
                flush=True,
            )


def changing_link() -> None:
    if not applications.is_installed():
        return
    folder = workspace().name
    subprocess.run(["mpicc.openmpi", "-O2", PROGRAMS / "pacing.c", "-o", f"{folder}/pacing"], check=True)
    for pattern in ("one_way", "broadcast"):
        for before, after in itertools.permutations(("100Mb/s", "100Gb/s")):
            job = ["mpirun.openmpi", "-n", 2, f"{folder}/pacing", pattern, 600, f"{link.SCRIPT} --change {after}"]
            steps = []
            for _ in range(ROUNDS):
                printed = link.over_link(before, f"{folder}/layer/run", *job).stdout
                steps.append(steps_to_follow(printed, is_coded=after == "100Mb/s"))
            most = max(steps)
            print(
                f"{pattern}, {before} to {after}: follows within {most} messages (target 200, {verdict(most <= 200)})"
            )


BENCHMARKS = (results_and_bytes, whole_runs, predictions, harm, changing_link)
