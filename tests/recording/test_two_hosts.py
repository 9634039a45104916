"""Every recorder on two hosts, under Open MPI and MPICH."""

import json
import re
from pathlib import Path

import pytest

import hpcsift
from tests.recording.plans import plan_for
from tests.rigs import native, sysfs
from tests.rigs.cluster import HOSTS, on_two_hosts
from tests.rigs.programs import program

RANKS = Path(__file__).parent / "programs" / "ranks.c"
PRINTED = ["n1 131071", "n2 131071"]


class Job:
    def __init__(self, suffix, folder):
        self.mpicc = program(f"mpicc{suffix}")
        self.launcher = [program(f"mpiexec{suffix}"), "-host" if suffix else "-hosts", ",".join(HOSTS), "-n", "2"]
        self.plain = folder / "ranks"
        self.recordable = folder / "ranks.rec"
        native.succeeded(native.call(self.mpicc, "-g", RANKS, "-o", self.plain))
        native.succeeded(native.numa("cc", RANKS, "-o", self.recordable, HPCSIFT_CC=self.mpicc))


@pytest.fixture(scope="module", params=[".openmpi", ""], ids=["Open MPI", "MPICH"])
def job(request, tmp_path_factory):
    return Job(request.param, tmp_path_factory.mktemp("job"))


def ran_on_both(*command):
    ran = native.succeeded(on_two_hosts(*command))
    assert sorted(ran.stdout.splitlines()) == PRINTED
    return ran


def on_side(side, job, recorder, binary):
    if side == "before the launcher":
        return [program("hpcsift"), *recorder, "--", *job.launcher, binary]
    return [*job.launcher, program("hpcsift"), *recorder, "--", binary]


SIDES = pytest.mark.parametrize("side", ["before the launcher", "after it"])


@SIDES
def test_numa_record_sees_the_pages_of_both_ranks(job, tmp_path, side):
    ran_on_both(*on_side(side, job, ["numa", "record", "-o", tmp_path], job.recordable))
    for rank in ("rank0", "rank1"):
        sites = hpcsift.numa.analyze(tmp_path / rank, nodes=2).sites
        assert native.site(RANKS, "the site") in sites["site"].to_list()


@SIDES
def test_compress_record_sees_the_broadcast_between_the_hosts(job, tmp_path, side):
    ran = ran_on_both(*on_side(side, job, ["compress", "record", "-o", tmp_path, "--mpicc", job.mpicc], job.plain))
    assert "warning" not in ran.stderr
    assert "--ranks-per-link" not in ran.stderr
    assert sorted(path.name for path in tmp_path.glob("rank-*")) == ["rank-0", "rank-1"]
    assert "MPI_Bcast" in hpcsift.compress.analyze(tmp_path, link="1Gb/s").to_json()


@pytest.mark.parametrize("way", ["before the launcher", "after it", "exported, before", "exported, after"])
def test_compress_run_codes_the_broadcast_between_the_hosts(job, tmp_path, way):
    words = ["compress", "run", "--codec", "shuffle-lz4", "--mpicc", job.mpicc, "--stats", tmp_path / "stats.json"]
    if way.startswith("exported"):
        native.succeeded(native.call(program("hpcsift"), *words, "--export", tmp_path / "export"))
        script = (tmp_path / "export").rename(tmp_path / "moved") / "run"
        start = [script, *job.launcher] if way.endswith("before") else [*job.launcher, script]
        ran = ran_on_both(*start, job.plain)
    else:
        ran = ran_on_both(*on_side(way, job, words, job.plain))
    assert ran.stderr.count("hpcsift:") == 1, ran.stderr
    assert json.loads((tmp_path / "stats.json").read_text())["coded_bytes"] == 2**20


@pytest.mark.parametrize("way", ["before the launcher", "after it", "exported", "exported, with a list"])
def test_numa_run_places_the_pages_of_both_ranks(job, tmp_path, way):
    plan = plan_for(RANKS, tmp_path)
    if way.startswith("exported"):
        native.succeeded(native.numa("run", plan, "--export", tmp_path / "export", "--", *job.launcher, job.plain))
        variables = ["HPCSIFT_PLACE_CHECK=1"]
        if way.endswith("list"):
            variables.append("OMPI_MCA_mca_base_env_list=THEIRS=1")
        ran = ran_on_both("env", *variables, tmp_path / "export" / "run", *job.launcher, job.plain)
    else:
        ran = ran_on_both(*on_side(way, job, ["numa", "run", plan, "--check"], job.plain))
    assert len(re.findall(r"all planned sites: (25\d) of \1 pages", ran.stderr)) == 2, ran.stderr


@pytest.mark.parametrize(("side", "measured"), [("before the launcher", ["login"]), ("after it", ["n1", "n2"])])
def test_power_record_measures_every_host_or_says_that_it_does_not(job, tmp_path, side, measured):
    out = tmp_path / "out"
    with sysfs.sysfs(tmp_path / "sys") as root:
        ran = ran_on_both(
            *on_side(side, job, ["power", "record", "-o", out, "--sysfs", root, "--idle", "1s"], job.plain)
        )
    assert sorted(path.stem for path in out.iterdir()) == measured
    is_partial = measured == ["login"]
    assert ("warning: only this host, login, is measured" in ran.stderr) == is_partial
    warnings = [warning.message for warning in hpcsift.power.analyze(out).warnings]
    assert any(re.search("nodes were measured|other hosts", warning) for warning in warnings) == is_partial


def test_pick_run_times_a_job_on_both_hosts(job, tmp_path):
    command = " ".join(map(str, [*job.launcher, job.plain, ">>", tmp_path / "printed"]))
    native.succeeded(on_two_hosts(program("hpcsift"), "pick", "run", command, "true", "--rounds", "1"))
    assert sorted((tmp_path / "printed").read_text().splitlines()) == sorted(PRINTED * 2)
