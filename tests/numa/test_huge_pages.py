"""First touch and plans under transparent huge pages. apply/test_guest.py compares them with a real kernel."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hpcsift
from hpcsift.numa import PageCounts, analyze, read, synthetic
from hpcsift.numa.machine import settings
from hpcsift.numa.machine.nodes import Machine
from hpcsift.numa.machine.settings import Settings
from hpcsift.numa.placing import rules
from hpcsift.numa.placing.demand import Demand
from hpcsift.numa.placing.features import features
from hpcsift.numa.placing.huge_pages import HugePages
from tests.rigs.native import rule

PAGE = 4096
HUGE = 512 * PAGE
TWO_NODES = "node 0 cpus: 0\nnode 1 cpus: 1\n"
ENABLED = "/sys/kernel/mm/transparent_hugepage/enabled"


def array(owners, first_page=512, serial=False, **facts):
    """One allocation. Each of its pages is used by one of four threads, which also touches it first unless `serial`."""
    table = pl.DataFrame({"kind": "heap", "site": ["a.c:1"], "base": first_page * PAGE, "size": len(owners) * PAGE})
    counts = 100 * np.eye(4, dtype=np.int64)[owners]
    first = np.zeros_like(owners) if serial else owners
    trace = PageCounts("", first_page + np.arange(len(owners)), counts, first, PAGE, "accesses", allocations=table)
    return replace(trace, **facts)


def chunks(pages=2048, **facts):
    return array(np.arange(pages) // 8 % 4, **facts)


def remote(trace, **options):
    return analyze(trace, nodes=4, **options).policies["first_touch"].remote_share


def codes(result):
    return {warning.code for warning in result.warnings}


def test_a_huge_page_goes_to_the_thread_that_touches_any_of_it_first():
    # Thread 1 comes first, at the end. The page before the huge one is thread 0's own.
    threads = np.array([0, 1, 0, 0, 0])
    addresses = np.array([HUGE - 1, 2 * HUGE - 1, HUGE, HUGE, HUGE + PAGE])
    table = pl.DataFrame({"kind": "heap", "site": ["a.c:1"], "base": HUGE - PAGE, "size": HUGE + PAGE})
    trace = replace(read((threads, addresses), events="accesses"), allocations=table)
    assert remote(trace, huge_pages="always") == 3 / 5
    assert remote(trace, huge_pages="never") == 0


@pytest.mark.parametrize(("first_page", "pages", "huge_pages"), [(512, 2048, 4), (544, 2048, 3), (544, 800, 0)])
def test_only_huge_pages_that_fit_in_the_allocation_count(first_page, pages, huge_pages):
    assert remote(chunks(pages, first_page=first_page), huge_pages="always") == 0.75 * huge_pages * 512 / pages


@pytest.mark.parametrize(("kind", "share"), [("global", 0.75), ("heap", 0), ("stack", 0)])
def test_globals_side_by_side_share_huge_pages(kind, share):
    table = pl.DataFrame({"kind": kind, "site": list("abcd"), "base": HUGE + HUGE // 2 * np.arange(4), "size": 2**20})
    assert remote(chunks(1024, allocations=table), huge_pages="always") == share


def test_with_them_on_a_parallel_start_in_chunks_gets_a_plan_that_says_what_it_gives_up():
    planted = synthetic.cyclic(np.random.default_rng(0), 2048, threads=4, chunk=8, parallel_start=True)
    trace = replace(read(planted.accesses, events="accesses"), allocations=planted.allocations)
    result = analyze(trace, nodes=4, huge_pages="always")
    assert result.verdict == "place"
    assert result.policies["first_touch"].remote_share == 0.75 * 3 / 4
    assert result.policies["first_touch_small"].remote == result.policies["rules"].remote == 0
    assert "with small ones, first touch would leave 0%" in result.summary
    assert any("gives up huge pages for `stencil.c:31` and `stencil.c:32`" in line for line in result.advice)
    assert any("MADV_NOHUGEPAGE" in line for line in result.advice)
    assert (result.huge_pages, result.huge_pages_kept_share) == ("always", 0)


@pytest.mark.parametrize("setting", [None, "madvise", "never"])
def test_with_them_off_it_is_kept_and_the_answer_says_where_they_would_hurt(setting):
    result = analyze(chunks(), nodes=4, huge_pages=setting)
    assert result.verdict == "keep"
    assert result.summary.endswith("huge pages always on, first touch would leave 75%.")
    to_check_the_setting = [line for line in result.advice if "--huge-pages always" in line and "`a.c:1`" in line]
    assert len(to_check_the_setting) == (setting is None)
    assert ("huge_pages_assumed" in codes(result)) == (setting is None)


def test_long_blocks_lose_little_to_huge_pages_and_nothing_is_said():
    trace = array(np.arange(2**17) // 2**15, first_page=768)
    result = analyze(trace, nodes=4, huge_pages="always")
    assert result.verdict == "keep"
    assert result.policies["first_touch"].remote_share == 3 * 256 / 2**17
    assert "huge" not in " ".join([result.summary, *result.advice])


@pytest.mark.parametrize(("setting", "says_so"), [(None, True), ("madvise", True), ("always", True), ("never", False)])
def test_a_short_period_gives_up_huge_pages_however_small_the_recording(setting, says_so):
    result = analyze(chunks(256, serial=True), nodes=4, huge_pages=setting)
    assert any("gives up huge pages" in line for line in result.advice) == says_so


@pytest.mark.parametrize(("first_page", "kept"), [(512, 1), (600, 28 / 31)])
def test_blocks_keep_all_huge_pages_but_those_at_their_edges(first_page, kept):
    result = analyze(array(np.arange(2**14) // 2**12, first_page, serial=True), nodes=4, huge_pages="always")
    assert result.huge_pages_kept_share == pytest.approx(kept)
    assert not any("gives up" in line for line in result.advice)


@pytest.mark.parametrize(
    ("chunk", "setting", "warns"), [(8, "always", True), (8, None, True), (8, "never", False), (2048, "always", False)]
)
def test_a_parallel_start_is_not_promised_to_mend_chunks_in_huge_pages(chunk, setting, warns):
    result = analyze(array(np.arange(8192) // chunk % 4, 600, serial=True), nodes=4, huge_pages=setting)
    (line,) = (line for line in result.advice if "in parallel" in line)
    assert ("MADV_NOHUGEPAGE" in line) == warns


def test_a_small_gain_is_not_worth_all_huge_pages():
    """A chunk's owner makes 24 of its 84 accesses, and each other thread 20. So 3.6% of all could be gained."""
    trace = chunks(serial=True)
    trace = replace(trace, counts=20 + trace.counts // 25)
    small, huge = (analyze(trace, nodes=4, huge_pages=setting) for setting in ("never", "always"))
    assert (small.verdict, [found.along for found in small.rules]) == ("place", ["cycle"])
    assert (huge.verdict, huge.huge_pages_kept_share) == ("keep", 1)


def test_interleaving_takes_whole_huge_pages_in_turn():
    trace = array(np.arange(2048) // 512, first_page=2048)
    assert analyze(trace, nodes=4, huge_pages="always").policies["interleave"].remote_share == 0
    assert analyze(trace, nodes=4, huge_pages="never").policies["interleave"].remote_share == 0.75


@given(
    along=st.sampled_from(["offset", "position", "cycle"]),
    first_page=st.integers(0, 600),
    period_pages=st.integers(64, 6000),
    start=st.sampled_from([0.0, 0.1, 0.45]),
    end=st.sampled_from([0.55, 0.8, 1.0]),
    nodes=st.integers(2, 4),
)
def test_a_huge_page_is_split_where_its_pages_get_different_targets(along, first_page, period_pages, start, end, nodes):
    trace = chunks(8000, first_page=first_page)
    demand = Demand.of(trace, Machine.uniform(4), "close", HugePages.of(trace, "always"))
    pages = features(trace)
    period = period_pages * PAGE if along == "cycle" else None
    tried = rule("a.c:1", range(nodes), along, start, end, period)
    targets = rules.blocks(rules.coordinate(pages, along, period), start, end, nodes)

    frame = pl.DataFrame({"huge_page": trace.pages // 512, "target": targets})
    is_split = (pl.len().over("huge_page") == 512) & (pl.col("target").n_unique().over("huge_page") > 1)
    assert np.array_equal(rules.split_by([tried], pages, demand), frame.select(is_split).to_series())


@pytest.mark.parametrize(
    ("setting", "advice", "share"),
    [
        ("madvise", [(HUGE, 2 * HUGE, True)], 0.375),
        ("never", [(HUGE, 4 * HUGE, True)], 0),
        ("always", [(HUGE + PAGE, HUGE, False)], 0.375),
        ("always", [(HUGE, 4 * HUGE, False), (HUGE, HUGE, True)], 0.1875),
    ],
)
def test_the_programs_own_advice_holds(setting, advice, share):
    given_advice = pl.DataFrame(advice, ["base", "size", "wanted"], orient="row")
    assert remote(chunks(huge_page_advice=given_advice), huge_pages=setting) == share


def test_a_flag_comes_before_the_topology_and_that_before_the_recording(saved):
    trace = chunks(settings=Settings("madvise", balancing=True))
    bare = saved(TWO_NODES, "bare.txt")
    telling = saved(f"{TWO_NODES}{ENABLED}:[always] madvise never\n/proc/sys/kernel/numa_balancing:0\n", "telling.txt")
    results = [
        analyze(trace, topology=bare),
        analyze(trace, topology=telling),
        analyze(trace, topology=telling, huge_pages="never", numa_balancing="on"),
    ]
    assert [result.huge_pages for result in results] == ["madvise", "always", "never"]
    assert [result.numa_balancing for result in results] == [True, False, True]
    assert ["numa_balancing" in codes(result) for result in results] == [True, False, True]
    with pytest.raises(hpcsift.Error, match="--huge-pages"):
        analyze(trace, huge_pages="on")


@pytest.mark.parametrize(
    ("lines", "found"),
    [
        (["always [madvise] never", "kernel.numa_balancing = 1"], Settings("madvise", True)),
        (["numa_balancing:2"], Settings(None, False)),
        (["[always] defer defer+madvise madvise never", "always within_size advise [never] deny force"], Settings()),
        (
            [f"{ENABLED}:[always] madvise never", "hugepages-64kB/enabled:always inherit madvise [never]"],
            Settings("always"),
        ),
    ],
)
def test_the_settings_are_read_as_tools_print_them(lines, found):
    assert settings.in_lines(lines) == found


@pytest.mark.parametrize(
    ("own", "found"), [("always [inherit] madvise never", "always"), ("always inherit madvise [never]", "never")]
)
def test_the_size_of_2_mib_may_have_a_setting_of_its_own(saved, tmp_path, own, found):
    saved("[always] madvise never\n", ENABLED[1:])
    saved(f"{own}\n", "sys/kernel/mm/transparent_hugepage/hugepages-2048kB/enabled")
    assert settings.here(tmp_path) == Settings(found)


def test_one_fault_for_2_mib_shows_a_huge_page(saved):
    lines = [f"7/{7 + number} [000] page-faults/period=1/: {(number + 1) * HUGE + 64:x}" for number in range(2)]
    lines += [f"7/{7 + page % 2} [000] mem-loads/period=9/: {HUGE + page * PAGE:x}" for page in range(0, 1024, 3)]
    path = saved("\n".join(lines) + "\n")
    trace = read(path)
    assert np.array_equal(trace.first, trace.pages // 512 - 1)
    assert analyze(path, nodes=2).huge_pages == "always"
