"""Flows through SimGrid with plain max-min sharing. This is a script for Debian's Python, which has python3-simgrid.

It reads {"nodes", "nodes_per_switch", "link", "uplink", "latency", "flows", "rivals", "exact"}
from stdin. A flow is [source, target, bytes, start], and speeds are in bytes a second. Each link of the kinds that
`rivals` names gets [count, speed] endless flows, each held to that speed by a link of its own.
It prints each flow's end, and the seconds that the simulation took once the platform was built.

SimGrid weights a flow by the latency of its route, so sharing is plain only while all routes have the same latency.
"""

import json
import sys
import time

import simgrid


def build(case):
    zone = simgrid.NetZone.create_full_zone("cluster")
    hosts = [zone.create_host(f"node {number}", 1e9).seal() for number in range(case["nodes"])]
    links = {}

    def link(kind, number):
        if (kind, number) not in links:
            speed, latency = (case["link"], case["latency"] / 2) if "node" in kind else (case["uplink"], 0)
            links[kind, number] = zone.create_link(f"{kind} {number}", float(speed)).set_latency(float(latency)).seal()
        return links[kind, number]

    def connect(source, target, way):
        zone.add_route(source.netpoint, target.netpoint, None, None, [simgrid.LinkInRoute(one) for one in way], False)

    for source, target in {(flow[0], flow[1]) for flow in case["flows"]}:
        leaving, entering = source // case["nodes_per_switch"], target // case["nodes_per_switch"]
        core = [link("switch out", leaving), link("switch in", entering)] if leaving != entering else []
        connect(hosts[source], hosts[target], [link("node out", source), *core, link("node in", target)])
    rivals = []
    for (kind, number), shared in links.items():
        count, speed = case["rivals"].get(kind.split()[0], (0, 0))
        for name in (f"rival {rival} on {kind} {number}" for rival in range(count)):
            rivals.append([zone.create_host(f"{name}, {end}", 1e9).seal() for end in ("from", "to")])
            own = zone.create_link(name, float(speed)).set_latency(case["latency"] - shared.latency).seal()
            connect(*rivals[-1], [own, shared])
    zone.seal()
    return hosts, rivals


def main():
    case = json.load(sys.stdin)
    settings = ["network/model:CM02", "network/crosstraffic:0", "network/TCP-gamma:0", "network/weight-S:0"]
    # In SimGrid 3.32 the lazy update lets flows exceed a link's capacity, and on these cases it is no faster.
    settings += ["network/optim:Full"]
    if case["exact"]:
        settings += ["maxmin/precision:1e-9", "surf/precision:1e-13"]
    engine = simgrid.Engine(["simgrid", "--log=root.thresh:critical", *(f"--cfg={one}" for one in settings)])
    hosts, rivals = build(case)
    flows, ends = case["flows"], []

    def drive():
        endless = [simgrid.Comm.sendto_async(source, target, 10**18) for source, target in rivals]
        transfers = {}
        for number in sorted(range(len(flows)), key=lambda number: flows[number][3]):
            source, target, size, start = flows[number]
            if start > simgrid.Engine.clock:
                simgrid.this_actor.sleep_until(start)
            transfers[number] = simgrid.Comm.sendto_async(hosts[source], hosts[target], size)
        simgrid.Comm.wait_all(list(transfers.values()))
        ends.extend(transfers[number].finish_time for number in range(len(flows)))
        for transfer in endless:
            transfer.cancel()

    simgrid.Actor.create("driver", hosts[0], drive)
    started = time.perf_counter()
    engine.run()
    print(json.dumps({"ends": ends, "seconds": time.perf_counter() - started}))


main()
