"""The whole chain, in a guest with four nodes. The programs themselves ask the kernel where their pages are."""

import os
import re
import shutil
import statistics
from pathlib import Path

import pytest

from hpcsift import numa as analysis
from hpcsift.numa.apply.launching import export
from hpcsift.numa.apply.placement import mapped
from hpcsift.numa.plan import read_plan
from hpcsift.numa.record import libraries
from tests.docs.walks import PAGES, walks
from tests.rigs.native import EXAMPLES, REFUSE, build, call, numa, plan_of, rule, site, succeeded
from tests.rigs.programs import SCRIPTS, program
from tests.rigs.qemu import Node, in_guest

PROGRAMS = Path(__file__).parent / "programs"
VALUES = site(PROGRAMS / "nodes.c", "site: values")
ROWS = site(PROGRAMS / "rows.c", "site: rows")
BALANCING = "/proc/sys/kernel/numa_balancing"
HUGE_PAGES = "/sys/kernel/mm/transparent_hugepage/enabled"
POLICY = site(PROGRAMS / "policy.c", "site: values")
# The arguments with which each is recorded, those in the guest, and the arrays on which it reports.
CHAINS = {
    "stencil": ("512 3", "1100 1 where", 1),
    "cyclic": ("128 3", "300 1 where", 1),
    "c": ("", "", 12),
    "cpp": ("", "", 7),
    "fortran": ("", "", 4),
}
# As many rows as planned, more and fewer. Those of 132 KiB are mappings of their own, and too many to bind.
ROW_RUNS = [("rows100", "3000 2"), ("rows700", "200 2"), ("rows700", "700 33"), ("rows100", "700 33")]
NODES = {
    "blocks": plan_of(rule(VALUES, [3, 2, 1, 0]), nodes=4),
    "spread": plan_of(rule(VALUES, [2], start=0.5), nodes=4, binding="spread"),
    "interleaved": plan_of(rule(VALUES, [1, 3], interleaved=True), nodes=4),
    "fine": plan_of(rule(VALUES, range(4), "cycle", period=4 * 4096), nodes=4),
    "two": plan_of(rule(VALUES, [0, 1]), nodes=2),
}


def build_all(folder, pages, hooks):
    folder.mkdir()
    size, linking = f"-DPAGES={pages}", ["-L.", "-lkinds", "-Wl,-rpath,$ORIGIN"]
    build(PROGRAMS / "library.c", folder / "libkinds.so", size, "-shared", "-fPIC", hooks=hooks)
    build(PROGRAMS / "kinds.c", folder / "c", size, PROGRAMS / "wrapper.c", *linking, hooks=hooks)
    build(PROGRAMS / "kinds.cpp", folder / "cpp", size, hooks=hooks)
    column = build(PROGRAMS / "column.c", folder / "column.o", "-c")
    build(PROGRAMS / "kinds.f90", folder / "fortran", size, "-cpp", column, hooks=hooks)
    for name in ("stencil", "cyclic"):
        build(EXAMPLES / f"{name}.c", folder / name, hooks=hooks)
    return folder


def export_nodes(folder):
    nodes = build(PROGRAMS / "nodes.c", folder / "nodes")
    for name, plan in NODES.items():
        export(mapped(plan, [str(nodes)]).text, folder / name)


def huge_page_commands(scratch, folder):
    """A program that is right with small pages, with them and with huge ones. It leaves huge pages on."""
    source = EXAMPLES / "cyclic_parallel.c"
    hooked = build(source, folder / "hooked", hooks=True)
    plain = build(source, folder / "cyclic_parallel")
    succeeded(numa("record", "-o", scratch / "parallel.trace", "--", hooked, 1024, 1))
    plan = analysis.analyze(scratch / "parallel.trace", nodes=4, huge_pages="always").plan()
    export(mapped(plan, [str(plain)]).text, folder / "chunks")
    blocks = plan_of(rule(plan.rules[0].site, range(4)), nodes=4)
    export(mapped(blocks, [str(plain)]).text, folder / "quarters")
    shutil.copy(libraries.recorder(), folder / "recorder.so")

    commands = {}
    for setting, balancing in [("never", 1), ("always", 0)]:
        record = f"mkdir {setting}; HPCSIFT_RECORD={setting} LD_PRELOAD=./recorder.so ./hooked 4 1 >/dev/null"
        commands["set", setting] = f"echo {setting} >{HUGE_PAGES}; echo {balancing} >{BALANCING}"
        commands["recorded", setting] = f"{record}; ls {setting}/process"
        for policy in ("first-touch", "balancing"):
            status = f"HPCSIFT_PLACE_STATUS={setting} HPCSIFT_PLACE_POLICY={policy}"
            commands[policy, setting] = f"{status} policy_placed/run ./policy; ls {setting}"
        commands["unplaced", setting] = "HPCSIFT_PLACE_POLICY=first-touch chunks/run ./cyclic_parallel 1024 0 where"
    commands["chunks"] = "chunks/run ./cyclic_parallel 1024 0 where"
    commands["quarters"] = "HPCSIFT_PLACE_CHECK=1 quarters/run ./cyclic_parallel 1024 0 where"
    policy = build(PROGRAMS / "policy.c", folder / "policy")
    export(mapped(plan_of(rule(POLICY, [0]), nodes=4), [str(policy)]).text, folder / "policy_placed")
    return commands


def huge_mebibytes(outcome):
    return int(re.search(r"(\d+) MiB are in huge pages", outcome.err)[1])


def check_huge_pages(outcomes, trace):
    """The array has 32 MiB, so 15 huge pages lie within it, or 16 if it is aligned. Each of three edges splits one."""
    for setting, verdict, remote in [("never", "keep", 0), ("always", "place", 0.72)]:
        result = analysis.analyze(trace, nodes=4, huge_pages=setting)
        really_remote = 1 - shares(outcomes["unplaced", setting])["values"]
        assert really_remote == pytest.approx(remote, abs=0.04)
        assert result.policies["first_touch"].remote_share == pytest.approx(really_remote, abs=0.05)
        assert result.verdict == verdict
        assert f"huge-pages-{setting}" in outcomes["recorded", setting].out.split()
    assert huge_mebibytes(outcomes["unplaced", "never"]) == 0
    assert huge_mebibytes(outcomes["unplaced", "always"]) >= 30

    assert result.huge_pages_kept_share == 0
    assert shares(outcomes["chunks"])["values"] == 1
    # The count is the whole process's, and each of the three workers' stacks may happen to get a huge page.
    assert huge_mebibytes(outcomes["chunks"]) <= 6
    assert "8192 of 8192 pages" in outcomes["quarters"].err
    assert huge_mebibytes(outcomes["quarters"]) >= 24


def check_balancing(outcomes):
    """It is on while huge pages are off. It moves only pages that have the default policy."""
    assert "numa-balancing" in outcomes["recorded", "never"].out.split()
    assert "numa-balancing" not in outcomes["recorded", "always"].out.split()
    assert outcomes["balancing", "never"].out.split() == ["default", "applied", "balancing", "found", "process"]
    assert outcomes["first-touch", "always"].out.split() == ["local", "applied", "found", "process"]
    assert outcomes["first-touch", "never"].out.split()[0] == "local"


def guest_outcomes(scratch):
    small, large = build_all(scratch / "small", 400, hooks=True), build_all(scratch / "large", 1000, hooks=False)
    commands = huge_page_commands(scratch, large)
    for name, (training, arguments, _) in CHAINS.items():
        numa("record", "-o", f"{name}.trace", "--", small / name, *training.split(), cwd=scratch)
        (scratch / "plan.json").write_text(analysis.analyze(scratch / f"{name}.trace", nodes=4).plan().to_json())
        succeeded(numa("run", "plan.json", "--export", large / f"{name} placed", "--", large / name, cwd=scratch))
        # The plain run is pinned, lest its threads share a node, and AutoNUMA is off, lest its share depend on time.
        pinned = "HPCSIFT_PLACE_POLICY=first-touch './cpp placed/run'" if name == "cpp" else "OMP_PROC_BIND=true"
        commands[name, "plain"] = f"echo 0 >{BALANCING}; {pinned} ./{name} {arguments}"
        placed = f"HPCSIFT_PLACE_CHECK=1 './{name} placed/run'"
        commands[name, "placed"] = f"echo 1 >{BALANCING}; {placed} ./{name} {arguments}"
    commands["no balancing"] = f"echo 0 >{BALANCING}"
    export_nodes(large)
    rows = build(PROGRAMS / "rows.c", large / "rows")
    for count in (100, 700):
        plan = plan_of(rule(ROWS, range(4), "position"), nodes=4, allocations={ROWS: count})
        export(mapped(plan, [str(rows)]).text, large / f"rows{count}")
    build(REFUSE, large / "refuse")
    commands |= {name: f"{name}/run ./nodes 8" for name in NODES}
    commands |= {
        "spread": "OMP_NUM_THREADS=6 spread/run ./nodes 8",
        "more threads": "OMP_NUM_THREADS=8 OMP_PROC_BIND=spread blocks/run sh -c './nodes 8; true'",
        "first touch": "HPCSIFT_PLACE_POLICY=first-touch blocks/run ./nodes 8",
        "interleave": "HPCSIFT_PLACE_POLICY=interleave blocks/run ./nodes 8",
        "half the machine": "taskset c two/run ./nodes 8",
        "confined": "taskset 2 blocks/run ./nodes 8",
        "other build": "cp stencil /nodes && blocks/run /nodes 64 1",
        **{name: f"./refuse {name} /bin/sh blocks/run ./nodes 8" for name in ("mbind", "sched_setaffinity")},
        "move_pages": "HPCSIFT_PLACE_CHECK=1 ./refuse move_pages /bin/sh blocks/run ./nodes 8",
        "few mappings": "echo 1000 >/proc/sys/vm/max_map_count; HPCSIFT_PLACE_CHECK=1 fine/run ./nodes 4000",
        **{name: f"{name[0]}/run ./rows {name[1]}" for name in ROW_RUNS},
    }
    return in_guest(large, commands, [Node()] * 4, scratch)


def shares(outcome):
    found = re.findall(r"^(.*): (\d+) of (\d+) pages are on the node of the thread", outcome.err, re.MULTILINE)
    return {name: int(near) / int(total) for name, near, total in found}


def test_the_whole_chain_on_four_nodes(tmp_path):
    """One test, since each of several could boot a guest of its own in another worker."""
    outcomes = guest_outcomes(tmp_path)
    check_huge_pages(outcomes, tmp_path / "parallel.trace")
    check_balancing(outcomes)
    for name, (_, _, arrays) in CHAINS.items():
        plain, placed = outcomes[name, "plain"], outcomes[name, "placed"]
        assert (placed.code, placed.out) == (plain.code, plain.out)
        # The loader may have touched a huge page of a global before the main thread was pinned.
        assert statistics.median(shares(plain).values()) == pytest.approx(0.25, abs=0.02), plain.err
        assert max(shares(plain).values()) < 0.6, plain.err
        assert list(shares(placed).values()) == pytest.approx([1] * arrays, abs=0.02), placed.err
        assert re.search(r"all planned sites: \d+ of \d+ pages \((99\.\d|100\.0)%\)", placed.err), placed.err
        assert "warning" not in placed.err
    assert (outcomes["c", "placed"].code, outcomes["c", "placed"].out[-13:]) == (3, "mremap works\n")

    seen = {
        "blocks": "4 processors, threads on 0123, pages on 33221100",
        "spread": "4 processors, threads on 012301, pages on 00002222",
        "interleaved": "4 processors, threads on 0123, pages on (13){4}|.*(31){4}",
        "fine": "4 processors, threads on 0123, pages on 01230123",
        "few mappings": "4 processors, threads on 0123, pages on 01230123",
        "more threads": "4 processors, threads on 00112233, pages on 33221100",
        "first touch": "4 processors, threads on 0123, pages on 00000000",
        "interleave": r"4 processors, threads on 0123, pages on (0123|1230|2301|3012)\1",
        "half the machine": "2 processors, threads on 23, pages on 22223333",
        "confined": "1 processors, threads on 1, pages on 11111111",
    }
    for name, pattern in seen.items():
        assert re.fullmatch(pattern, outcomes[name].out.strip()), (name, outcomes[name])
    assert "4000 of 4000 pages" in outcomes["few mappings"].err
    for name in ROW_RUNS:
        assert (outcomes[name].code, outcomes[name].err.count("\n")) == (0, 1), (name, outcomes[name])
        assert shares(outcomes[name])["rows"] > 0.95, name

    warned = {
        "two": "the plan is for 2 nodes, and this machine has 4",
        "confined": "is confined to 1 of 4",
        "other build": "is not the build that the plan was mapped to",
        "mbind": "refuses mbind (Operation not permitted)",
        "sched_setaffinity": "refuses to pin threads",
        "move_pages": "the pages cannot be checked",
    }
    for name, text in warned.items():
        assert (outcomes[name].code, outcomes[name].err.count("\n")) == (0, 1), outcomes[name]
        assert text in outcomes[name].err


def test_a_node_without_memory_uses_the_nearest_and_one_without_processors_is_not_counted(tmp_path):
    folder = tmp_path / "files"
    folder.mkdir()
    export_nodes(folder)
    nodes = [Node(), Node(), Node(megabytes=0), Node(), Node(cpus=0)]
    outcomes = in_guest(folder, {"placed": "blocks/run ./nodes 8"}, nodes, tmp_path)
    assert outcomes["placed"] == (0, "4 processors, threads on 0123, pages on 33111100\n", "")


def test_hugetlb_pages_are_split_at_the_nearest_edge(tmp_path):
    """Thirds of seven pages end at 2.33 and 4.67. malloc's array starts a few bytes into its first page."""
    folder = tmp_path / "files"
    folder.mkdir()
    huge = build(PROGRAMS / "huge.c", folder / "huge")
    commands = {"reserve": "echo 24 >/proc/sys/vm/nr_hugepages"}
    for way in ("mmap", "malloc"):
        plan = plan_of(rule(site(PROGRAMS / "huge.c", f"site: {way}"), [1, 0, 1]), nodes=2, threads=1)
        export(mapped(plan, [str(huge)]).text, folder / way)
        commands[way] = f"GLIBC_TUNABLES=glibc.malloc.hugetlb=2 {way}/run ./huge {way}"
    outcomes = in_guest(folder, commands, [Node()] * 2, tmp_path)
    assert outcomes["mmap"] == (0, "1100011\n", "")
    assert outcomes["malloc"] == (0, "1100011\n", "")


def test_a_stencil_that_starts_in_parallel_is_kept_as_it_is(tmp_path):
    source = EXAMPLES / "stencil_parallel.c"
    hooked, plain = build(source, tmp_path / "hooked", hooks=True), build(source, tmp_path / "plain")
    succeeded(numa("record", "-o", tmp_path / "trace", "--", hooked, 512, 3))
    analysis.analyze(tmp_path / "trace", nodes=4, huge_pages="never").save(tmp_path / "result")
    assert read_plan(tmp_path / "result").verdict == "keep"
    done = succeeded(numa("run", tmp_path / "result", "--", plain, 100, 2))
    assert done.stdout == call(plain, 100, 2).stdout
    assert "verdict is keep" in done.stderr


def test_the_chain_in_the_manual_runs_as_it_is_written(tmp_path):
    walk = walks(PAGES["placing"].read_text())[0]
    script = "\n".join(step.command for step in walk.steps)
    (tmp_path / "examples").symlink_to(EXAMPLES.parent)
    program("gcc")
    done = succeeded(call("sh", "-ec", script, cwd=tmp_path, PATH=f"{SCRIPTS}{os.pathsep}{os.environ['PATH']}"))
    plan = read_plan(tmp_path / "result")
    assert (plan.verdict, [rule.nodes for rule in plan.rules]) == ("place", [(0, 1, 2, 3)] * 2)
    assert done.stdout.endswith(call(tmp_path / "stencil", 2048, 4).stdout)
