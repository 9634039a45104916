"""Sets of flows between nodes, through our simulator and through SimGrid."""

import json
import subprocess
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hpcsift.compress.cluster.values import cluster_of
from hpcsift.compress.simulation.engine.event_loop import Tasks, finish_times
from hpcsift.compress.simulation.engine.fabric import Fabric

# Debian installs python3-simgrid for its own interpreter.
DEBIAN_PYTHON = "/usr/bin/python3"


class Flows(NamedTuple):
    source: np.ndarray
    target: np.ndarray
    size: np.ndarray
    start: np.ndarray


def gigabit(nodes, nodes_per_switch=32, oversubscription=4):
    return cluster_of(
        {
            "nodes.count": nodes,
            "network.bandwidth": "1Gb/s",
            "network.latency": "50us",
            "network.competing_flows": 4,
            "switches.nodes_per_switch": nodes_per_switch,
            "switches.oversubscription": oversubscription,
        }
    )


def _sized(rng, source, target, spread_s):
    """The sizes all differ, so that every flow ends at an event of its own."""
    return Flows(source, target, rng.integers(100_000, 1_500_000, len(source)), spread_s * rng.random(len(source)))


def random_pairs(rng, nodes, count, spread_s=0.0):
    source = np.arange(count) % nodes
    return _sized(rng, source, (source + rng.integers(1, nodes, count)) % nodes, spread_s)


def halo(rng, nodes, count, spread_s=0.0):
    """Each node sends to the nearest on both sides of it, in a ring."""
    turn, source = np.divmod(np.arange(count), nodes)
    return _sized(rng, source, (source + (turn // 2 + 1) * (-1) ** turn) % nodes, spread_s)


def ours(cluster, flows, load=0.0):
    fabric = Fabric(cluster, cluster.nodes)
    route, latency = fabric.between(flows.source, flows.target)
    tasks = Tasks(flows.size.astype(float), flows.start + latency, route, np.empty((0, 2), int))
    return finish_times(fabric.resources(load), tasks)


def has_simgrid():
    found = Path(DEBIAN_PYTHON).exists()
    return found and not subprocess.run([DEBIAN_PYTHON, "-c", "import simgrid"], capture_output=True).returncode


def simgrid(cluster, flows, load=0.0, exact=True):
    """Each flow's end, and the seconds that it took. Unless `exact`, with SimGrid's own coarser tolerances."""
    each = load * cluster.link_bit_per_s / 8 / cluster.competing_flows
    on_uplink = round(cluster.competing_flows * cluster.nodes_per_switch / cluster.oversubscription)
    case = {
        "nodes": cluster.nodes,
        "nodes_per_switch": cluster.nodes_per_switch,
        "link": cluster.link_bit_per_s / 8,
        "uplink": cluster.link_bit_per_s / 8 * cluster.nodes_per_switch / cluster.oversubscription,
        "latency": cluster.latency_s,
        "flows": list(zip(*(column.tolist() for column in flows), strict=True)),
        "rivals": {"node": (cluster.competing_flows, each), "switch": (on_uplink, each)} if load else {},
        "exact": exact,
    }
    command = [DEBIAN_PYTHON, Path(__file__).with_name("simgrid_peer.py")]
    done = subprocess.run(command, input=json.dumps(case), capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stderr
    answer = json.loads(done.stdout)
    return np.array(answer["ends"]), answer["seconds"]
