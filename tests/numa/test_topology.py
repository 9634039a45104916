import numpy as np
import pytest

from hpcsift import Error
from hpcsift.numa import analyze
from hpcsift.numa.machine import topology
from hpcsift.numa.machine.nodes import Machine
from hpcsift.numa.readers import topology_files

# Node 4 has no memory and is nearest to node 2. Node 9 has no processors.
NUMACTL = """available: 4 nodes (0,2,4,9)
node 0 cpus: 0 1
node 0 size: 100 MB
node 2 cpus: 2 3
node 2 size: 100 MB
node 4 cpus: 4 5
node 4 size: 0 MB
node 9 cpus:
node 9 size: 100 MB
node distances:
node   0   2   4   9
  0:  10  20  30  50
  2:  20  10  12  50
  4:  30  12  10  50
  9:  50  50  50  10
"""


@pytest.mark.parametrize(
    ("name", "ids", "memories", "cpus"),
    [
        ("lscpu_p_qemu5", [0, 1, 2, 3, 4], [0, 1, 2, 3, 4], [1] * 5),
        ("lscpu_qemu5", [0, 1, 2, 3, 4], [0, 1, 2, 3, 4], [1] * 5),
        ("lscpu_ppc64-POWER7-64cpu", [0], [0], [64]),
        ("lscpu_x86_64-64cpu", [0, 2, 3], [0, 2, 3], [32, 16, 16]),
        ("lscpu_x86_64-epyc_7451", [*range(8)], [*range(8)], [12] * 8),
        ("numactl_one_node", [0], [0], [2]),
        ("numactl_qemu5_memoryless", [0, 1, 2, 3, 4], [0, 1, 2, 3, 0], [1] * 5),
        ("numactl_sparse", [0, 8], [0, 8], [4, 4]),
    ],
)
def test_real_topologies(data, name, ids, memories, cpus):
    nodes = topology_files.read(data / f"numa/formats/{name}.txt").nodes
    assert [(node.id, node.memory, len(node.cpus)) for node in nodes] == list(zip(ids, memories, cpus, strict=True))


def test_sysfs_and_numactl_describe_the_same_machine(saved, tmp_path):
    rows = {0: "10 20 30 50", 2: "20 10 12 50", 4: "30 12 10 50", 9: "50 50 50 10"}
    for node, row in rows.items():
        saved(f"{node}-{node + 1}\n" if node < 9 else "\n", f"devices/system/node/node{node}/cpulist")
        saved(row, f"devices/system/node/node{node}/distance")
    saved("0,2,9\n", "devices/system/node/has_memory")
    assert topology.here(tmp_path) == topology_files.read(saved(NUMACTL.replace("\n", "\r\n")))
    assert len(topology.here(tmp_path / "nothing").nodes) == 1


def test_a_node_without_memory_uses_the_nearest_and_rules_name_linuxs_ids(saved):
    threads = np.repeat([0, 1, 2], 10)
    source = (np.append(0 * threads, np.tile(threads, 9)), 4096 * np.tile(np.arange(30), 10))
    result = analyze(source, topology=saved(NUMACTL))
    assert result.node_ids == (0, 2, 2)
    assert result.policies["rules"].remote == 20
    assert result.placement["node"].to_list() == [0] * 10 + [2] * 20
    assert {node for rule in result.rules for node in rule.nodes} <= {0, 1}
    assert "no_memory" in {warning.code for warning in result.warnings}


def test_distances_scale_the_remote_latency():
    distances = dict(np.ndenumerate([[10, 20, 40], [20, 10, 20], [40, 20, 10]]))
    machine = Machine.of(topology.Topology.of({0: [0], 1: [1], 2: [2]}, {0, 1, 2}, distances))
    assert machine.distances.tolist() == [[0, 1, 3], [1, 0, 1], [3, 1, 0]]


def test_a_program_seen_on_one_node_only_is_called_confined(saved):
    samples = saved("7 [002] 7f0000000000\n8 [003] 7f0000001000\n", "perf.txt")
    assert "confined" in {warning.code for warning in analyze(samples, topology=saved(NUMACTL)).warnings}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (NUMACTL[:70], "announces 4 nodes and lists 1"),
        (NUMACTL.replace("cpus: 2 3", "cpus: 0-999999999"), "line 4: the limit"),
        (NUMACTL.replace("  9:  50  50  50  10", "  9:  50"), "line 15: 1 distances"),
        (NUMACTL + NUMACTL.replace("cpus: 0 1", "cpus: 7"), "line 17: node 0 is listed again"),
        ("Architektur: x86_64\nNUMA-Knoten0 CPU(s): 0-3\n", "LC_ALL=C"),
    ],
)
def test_a_damaged_topology_names_its_cause(saved, text, message):
    with pytest.raises(Error, match=message):
        topology_files.read(saved(text))
