import numpy as np
import pytest

from hpcsift.compress.cluster.reading import read_cluster
from hpcsift.compress.cluster.sharing import rank_link
from hpcsift.compress.simulation.engine.event_loop import Resources, Tasks, finish_times
from tests.compress.simulation import twins
from tests.rigs import flows
from tests.rigs.flows import Flows
from tests.rigs.programs import lacking


def ends(capacities, *tasks, order=(), rivals=0, load=0.0):
    """A task is (amount, route) or (amount, route, delay)."""
    resources = Resources(np.array(capacities, float), np.full(len(capacities), float(rivals)), load)
    amounts, delays = [task[0] for task in tasks], [task[2] if len(task) > 2 else 0 for task in tasks]
    routes = np.array([[*task[1], *[-1] * (4 - len(task[1]))] for task in tasks])
    pairs = np.array(order, int).reshape(-1, 2)
    return finish_times(resources, Tasks(np.array(amounts, float), np.array(delays, float), routes, pairs)).tolist()


def test_a_lone_flow_takes_its_latency_and_then_its_narrowest_link():
    assert ends([10, 4, 20], (100, [0, 1, 2], 3)) == [28]


def test_a_flow_speeds_up_when_another_ends():
    """Both run at 5 for 4 s, and the 80 that are left at 10."""
    assert ends([10], (20, [0]), (100, [0])) == pytest.approx([4, 12])


def test_a_flow_slows_down_when_another_starts():
    """The first has 70 left at 3 s, and 60 at 5 s."""
    assert ends([10], (100, [0]), (10, [0], 3)) == pytest.approx([11, 5])


def test_what_one_flow_cannot_use_goes_to_the_others():
    """The narrow link holds two flows at 1. The third gets 9 and not 5, until they end at 10 s."""
    assert ends([10, 2], (10, [0, 1]), (10, [1]), (100, [0])) == pytest.approx([10, 10, 11])


def test_an_end_can_slow_a_flow_that_shared_no_link_with_it():
    """The rates are 2, 2 and 8, and after 1 s they are 4 and 6. The last has 12 left then."""
    assert ends([4, 10], (2, [0]), (42, [0, 1]), (20, [1])) == pytest.approx([1, 11, 3])


def test_tasks_wait_for_all_that_come_before_them():
    tasks = (10, [0]), (30, [1]), (0, [], 2), (5, [0], 1)
    assert ends([10, 10], *tasks, order=[(0, 2), (1, 2), (2, 3)]) == pytest.approx([1, 3, 5, 6.5])


@pytest.mark.parametrize(("load", "speed"), [(0, 100), (0.3, 70), (0.8, 20), (0.9, 20), (1, 20)])
def test_four_rivals_take_their_load_but_no_more_than_their_share(load, speed):
    assert ends([100], (140, [0]), rivals=4, load=load) == pytest.approx([140 / speed])


@pytest.mark.parametrize("seed", range(60))
def test_any_tasks_end_as_when_all_rates_are_solved_afresh(seed):
    """Every other case has small whole numbers, and so is full of ties."""
    rng = np.random.default_rng(seed)
    count, links = rng.integers(1, 70), rng.integers(4, 14)

    def draw(size):
        return rng.integers(1, 4, size).astype(float) if seed % 2 else 10 ** rng.uniform(-1.5, 1.5, size)

    route = np.where(rng.random((count, 4)) < 0.4, -1, [rng.permutation(links)[:4] for _ in range(count)])
    order = np.sort(rng.integers(0, count, (count // 2, 2)), axis=1)
    amount, delay = draw(count) * (rng.random(count) < 0.95), draw(count) * (rng.random(count) < 0.5)
    tasks = Tasks(amount, delay, route, order[order[:, 0] < order[:, 1]])
    resources = Resources(draw(links), rng.integers(0, 4, links).astype(float), [0, 0.5, 1][seed % 3])
    np.testing.assert_allclose(finish_times(resources, tasks), twins.finish_times(resources, tasks), rtol=1e-10)


@pytest.mark.parametrize(
    ("pattern", "nodes", "count", "switches", "spread_s", "load"),
    [
        (flows.random_pairs, 512, 5000, (32, 4), 0, 0),
        (flows.random_pairs, 96, 900, (16, 1), 0.05, 0),
        (flows.halo, 128, 1280, (8, 8), 0, 0),
        (flows.random_pairs, 32, 300, (8, 2), 0.1, 0.4),
        (flows.halo, 32, 300, (8, 4), 0.1, 1),
    ],
)
def test_every_flow_ends_when_it_does_in_simgrid(pattern, nodes, count, switches, spread_s, load):
    if not flows.has_simgrid():
        lacking("python3-simgrid is not installed")
    cluster, sent = flows.gigabit(nodes, *switches), pattern(np.random.default_rng(0), nodes, count, spread_s)
    np.testing.assert_allclose(flows.ours(cluster, sent, load), flows.simgrid(cluster, sent, load)[0], rtol=1e-9)


def test_a_route_has_the_latency_of_its_switches_and_a_node_has_its_memory():
    sent = Flows(np.array([0, 2, 4]), np.array([1, 40, 4]), np.full(3, 125e6), np.zeros(3))
    assert flows.ours(read_cluster("paper1"), sent) == pytest.approx([1 + 50e-6, 1 + 60e-6, 1 / 16], rel=1e-12)


def test_the_nodes_of_a_switch_share_its_link_to_the_core():
    sent = Flows(np.arange(32), 32 + np.arange(32), np.full(32, 125e6), np.zeros(32))
    assert flows.ours(read_cluster("paper1"), sent) == pytest.approx(np.full(32, 3.2 + 60e-6), rel=1e-12)


@pytest.mark.parametrize("switches", [(8, 2), (2, 5), (16, 1)])
@pytest.mark.parametrize(("ranks", "load"), [(1, 0), (1, 0.3), (1, 1), (4, 0), (4, 0.3), (4, 0.9)])
def test_the_link_of_a_rank_is_what_the_simulator_gives_it(switches, ranks, load):
    cluster = flows.gigabit(16, *switches)
    link = rank_link(cluster, load, ranks)
    sent = Flows(np.zeros(ranks, int), np.full(ranks, 15), np.full(ranks, 1e6), np.zeros(ranks))
    assert flows.ours(cluster, sent, load) == pytest.approx(np.full(ranks, link.latency_s + 8e6 / link.bit_per_s))
