"""Hosts n1, n2 ... in namespaces of their own on one bridge. They share the files, and nothing leaves the bridge.

This file is also the script that builds them, and the remote shell by which launchers reach them.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

_NETWORK = "10.9.0.0/24"
_PATH = "/usr/bin:/bin:/usr/sbin:/sbin"


def hosts_of(count):
    """Their names by their addresses."""
    return {f"10.9.0.{number}": f"n{number}" for number in range(1, count + 1)}


HOSTS = hosts_of(2)


def on_two_hosts(*command, **options):
    return on_hosts(2, *command, **options)


def on_hosts(count, *command, cwd=None, mbit_per_s=0, timeout_s=280, **variables):
    """Run a command on a login node beside the hosts. With a rate, each host has a full-duplex link of that speed."""
    from tests.rigs.programs import lacking, program

    namespaces = [program("unshare"), "--map-root-user", "--net", "--uts"]
    trial = subprocess.run(
        [*namespaces, "ip", "link", "add", "type", "veth"], env={"PATH": _PATH}, capture_output=True, text=True
    )
    if trial.returncode:
        lacking(f"no hosts can be made of namespaces: {trial.stderr.strip()}")
    return subprocess.run(
        [*namespaces, sys.executable, "-P", __file__, "login", str(count), str(mbit_per_s), *map(str, command)],
        cwd=cwd,
        env=os.environ | {name: str(value) for name, value in variables.items()},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=timeout_s,
    )


def _administer(script, *before):
    subprocess.run([*before, "sh", "-ec", script], env={"PATH": _PATH}, check=True)


def _inside(pid):
    return ["nsenter", "--target", str(pid), "--net", "--uts"]


def _shaping(device, mbit_per_s):
    """The burst holds two large packets, or what a fast link carries between two ticks of the kernel's timer."""
    burst = "64kb" if mbit_per_s > 200 else "19kb"
    limit = f"tc qdisc add dev {device} root tbf rate {mbit_per_s}mbit burst {burst} latency 200ms"
    return f"ip link set {device} mtu 9000; {limit}"


def _start_host(address, name, mbit_per_s):
    """It lasts as long as its process, which ends with its input."""
    host = subprocess.Popen(["unshare", "--net", "--uts", "cat"], stdin=subprocess.PIPE)
    while Path(f"/proc/{host.pid}/ns/uts").readlink() == Path("/proc/self/ns/uts").readlink():
        time.sleep(0.005)
    _administer(f"ip link add {name} type veth peer name eth0 netns {host.pid}; ip link set {name} master br0 up")
    setup = f"hostname {name}; ip link set lo up; ip address add {address}/24 dev eth0; ip link set eth0 up"
    _administer(setup, *_inside(host.pid))
    if mbit_per_s:
        _administer(_shaping(name, mbit_per_s))
        _administer(_shaping("eth0", mbit_per_s), *_inside(host.pid))
    return host


def _login(count, mbit_per_s, command):
    _administer("hostname login; ip link set lo up; ip link add br0 type bridge; ip link set br0 up")
    _administer("ip address add 10.9.0.254/24 dev br0")
    with tempfile.TemporaryDirectory() as folder:
        hosts = {address: _start_host(address, name, mbit_per_s) for address, name in hosts_of(count).items()}
        for address, host in hosts.items():
            Path(folder, address).mkdir()
            Path(folder, address, "pid").write_text(str(host.pid))
        agent = Path(folder, "agent")
        agent.write_text(f'#!/bin/sh\nexec {sys.executable} -I {__file__} remote {folder} "$@"\n')
        agent.chmod(0o700)
        # Here every user is root, so all users would share Open MPI's folder in /tmp.
        variables = os.environ | _launcher_settings(agent) | {"TMPDIR": folder}
        return subprocess.run(command, env=variables).returncode


def _launcher_settings(agent):
    return {
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_plm_rsh_agent": str(agent),
        "PRTE_MCA_plm_ssh_agent": str(agent),
        "OMPI_MCA_plm_rsh_no_tree_spawn": "1",
        "OMPI_MCA_orte_leave_session_attached": "1",
        "OMPI_MCA_pml": "ob1",
        "OMPI_MCA_btl": "self,tcp",
        "OMPI_MCA_btl_tcp_if_include": _NETWORK,
        "OMPI_MCA_oob_tcp_if_include": _NETWORK,
        "OMPI_MCA_hwloc_base_binding_policy": "none",
        "OMPI_MCA_rtc": "^hwloc",
        "OMPI_MCA_mpi_yield_when_idle": "1",
        "HYDRA_LAUNCHER": "rsh",
        "HYDRA_LAUNCHER_EXEC": str(agent),
        "HYDRA_IFACE": "br0",
        "MPIR_CVAR_CH4_NETMOD": "ofi",
        "MPIR_CVAR_ENABLE_HEAVY_YIELD": "1",
        "FI_PROVIDER": "tcp",
        "FI_TCP_IFACE": "eth0",
        "MPIEXEC_TIMEOUT": "240",
    }


def _remote(folder, arguments):
    """As with ssh, the command gets the bare environment of a new login."""
    while arguments[0].startswith("-"):
        del arguments[0]
    host = Path(folder, arguments[0])
    variables = {"PATH": _PATH, "HOME": os.environ.get("HOME", "/"), "TMPDIR": str(host)}
    words = [*_inside((host / "pid").read_text()), "sh", "-c", " ".join(arguments[1:])]
    os.execvpe(words[0], words, variables)


if __name__ == "__main__":
    if sys.argv[1] == "remote":
        _remote(sys.argv[2], sys.argv[3:])
    sys.exit(_login(int(sys.argv[2]), int(sys.argv[3]), sys.argv[4:]))
