"""perf's samples count by their periods."""

import re
import subprocess

import pytest

from hpcsift import Error
from hpcsift.numa import analyze, read
from tests.rigs.programs import lacking, program

BASE = 0x7F0000000000
# Thread, page, period.
SAMPLES = [(0, 0, 5000), (1, 0, 100), (0, 1, 4000), (1, 1, 100), (1, 1, 300)]
WITH_PERIODS = "700/{tid} [001] {period:10} cpu/mem-loads,ldlat=30/P: {address:16x}"


def text(form, samples=SAMPLES):
    lines = [form.format(tid=700 + thread, address=BASE + 4096 * page, period=n) for thread, page, n in samples]
    return "\n".join(lines) + "\n"


def messages(notices):
    return {notice.code: notice.message for notice in notices}


@pytest.mark.parametrize(
    "form",
    [
        WITH_PERIODS,
        "pool 12 {tid} [001] 669.273309: {period:10} mem-loads: {address:16x} grid 401a2c sweep+0x4 (a.out)",
        "a.out {tid} [001] 669.273309: {period:10} mem-loads: {address:16x} grid (a.out)\n\t  401a2c sweep (a.out)\n",
        "{tid:7} {period:10} mem-loads: {address:16x}",
        "{tid:7} [001] {period:10} {address:16x}",
        "{tid:7} {period:10} {address:16x}",
        "700/{tid} {period:10} {address:16x}           401a2c",
    ],
)
def test_each_sample_counts_by_its_period(saved, form):
    trace = read(saved(text(form)))
    assert trace.counts.tolist() == [[5000, 100], [4000, 400]]
    assert trace.samples.tolist() == [[1, 1], [1, 2]]
    assert not trace.notices


def test_one_long_period_among_short_ones_is_one_effective_sample(saved):
    samples = [(1, 0, 9000), (1, 0, 10), (1, 0, 10), (0, 1, 50), (0, 1, 50), (0, 1, 50), (1, 1, 7)]
    trace = read(saved(text(WITH_PERIODS, samples)))
    assert trace.samples.tolist() == [[0, 3], [3, 1]]
    assert trace.effective_samples.tolist() == [[0, 1], [3, 1]]


def test_an_address_of_decimal_digits_is_no_period(saved):
    trace = read(saved(f"    700 [001] {0x404040:16x} {0x401A2C:16x}\n"))
    assert trace.pages.tolist() == [0x404]


def test_a_period_is_not_taken_for_a_thread(saved):
    with pytest.raises(Error, match="lacks the data addresses or the threads"):
        read(saved(text("{period:10} mem-loads: {address:16x}")))


def test_an_absurd_period_is_refused_with_its_line(saved):
    with pytest.raises(Error, match="line 6: this sample's period"):
        read(saved(text(WITH_PERIODS, [*SAMPLES, (0, 0, 2**64 - 1)])))


@pytest.mark.parametrize(
    "content",
    [
        text("700/{tid} [001] mem-loads: {address:x}"),
        text("700/{tid} [001] page-faults: {address:x}"),
        "# PID, TID, IP, ADDR, LOCAL WEIGHT, DSRC, SYMBOL\n" + text("700 {tid} 0x1 0x{address:x} 7 0x68100142 a"),
    ],
)
def test_samples_without_periods_get_a_warning(saved, content):
    assert "-F pid,tid,cpu,period,event,addr" in messages(read(saved(content)).notices)["no_periods"]


def test_events_count_by_the_periods_in_their_names_and_their_shares_are_told(saved):
    loads = text("700/{tid} [001] cpu/mem-loads,period=100/P: {address:x}", [(0, 0, None)])
    stores = text("700/{tid} [001] cpu/mem-stores,period=900/P: {address:x}", [(1, 0, None)])
    faults = text("700/{tid} [001] page-faults: {address:x}", [(1, 0, None)])
    trace = read(saved(faults + loads + stores))
    assert (trace.counts.tolist(), trace.first.tolist()) == ([[100, 900]], [1])
    assert list(messages(trace.notices)) == ["several_events"]
    assert re.search(r"mem-stores.*90%.*mem-loads.*10%", trace.notices[0].message)


def test_a_long_period_does_not_make_one_sample_many(saved):
    """With one sample a page no half knows the other's pages, so these stay on node 0 and thread 1's are remote."""
    samples = [(page % 2, page, 1000 + 2000 * (page % 2)) for page in range(200)]
    result = analyze(saved(text(WITH_PERIODS, samples)), nodes=2)
    assert result.events == 100 * 1000 + 100 * 3000
    assert result.policies["best_page"].remote_share == 0.75
    assert "a sample, with 1 per page" in messages(result.warnings)["sampled"]


# The first thread takes 30,000 faults as fast as it can, and the second 300 at leisure.
UNEQUAL_THREADS = """
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

static void *touch(void *count) {
    long pages = (long)count, page_bytes = getpagesize();
    char *memory = mmap(0, pages * page_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, pages * page_bytes, MADV_NOHUGEPAGE);
    for (long page = 0; page < pages; page++) {
        memory[page * page_bytes] = 1;
        if (pages < 1000) usleep(500);
    }
    return 0;
}

int main(void) {
    pthread_t slow;
    pthread_create(&slow, 0, touch, (void *)300);
    touch((void *)30000);
    return pthread_join(slow, 0);
}
"""


def test_real_faults_in_frequency_mode_add_up_to_the_total_that_perf_reports(tmp_path):
    def run(*command):
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120, check=True).stdout

    perf = program("perf")
    (tmp_path / "unequal.c").write_text(UNEQUAL_THREADS)
    run(program("gcc"), "-pthread", "unequal.c", "-o", "unequal")
    try:
        run(perf, "record", "-No", "perf.data", "-e", "page-faults:u", "-F", "1000", "-d", "--sample-cpu", "./unequal")
    except subprocess.CalledProcessError as error:
        lacking(f"perf may not record here: {error.stderr}")
    (tmp_path / "faults.txt").write_text(run(perf, "script", "-i", "perf.data", "-F", "pid,tid,cpu,period,event,addr"))
    reported = re.search(
        r"Event count \(approx\.\): (\d+)", run(perf, "report", "-i", "perf.data", "--stdio", "--sort", "pid")
    )

    trace = read(tmp_path / "faults.txt")
    assert trace.counts.sum() == int(reported[1])
    assert trace.samples.sum() == len((tmp_path / "faults.txt").read_text().splitlines())
    assert trace.counts[:, 0].sum() > 0.8 * trace.counts.sum()
