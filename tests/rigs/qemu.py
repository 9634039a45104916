"""A guest with several NUMA nodes: Debian's cloud kernel, busybox, and the files of a folder. It has no Python."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from tests.rigs.programs import program

# Each command's output goes to the second serial port, which the kernel does not write to.
INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
cd /work
for script in /commands/*; do
    sh "$script" >/out 2>/err </dev/null
    echo "@@ code $?"; cat /out; echo "@@ err"; cat /err
done >/results
stty -F /dev/ttyS1 raw
cat /results >/dev/ttyS1
poweroff -f
"""


class Node(NamedTuple):
    cpus: int = 1
    megabytes: int = 256


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


def kernel():
    images = [path for path in sorted(Path("/boot").glob("vmlinuz-*-cloud-amd64")) if os.access(path, os.R_OK)]
    return images[-1] if images else program("linux-image-cloud-amd64")


def in_guest(folder, commands, nodes, scratch, timeout=420):
    """Runs each shell command in a copy of `folder`, and gives their outcomes by name. Nodes in a row are nearer."""
    qemu, image, root = program("qemu-system-x86_64"), kernel(), scratch / "root"
    shutil.copytree(folder, root / "work")
    for name in ("bin", "commands", "dev", "proc", "sys"):
        (root / name).mkdir()
    shutil.copy(program("busybox"), root / "bin")
    for number, command in enumerate(commands.values()):
        (root / "commands" / f"{number:03}").write_text(command)
    (root / "init").write_text(INIT)
    (root / "init").chmod(0o755)
    _copy_libraries(root)
    names = b"\0".join(bytes(path.relative_to(root)) for path in sorted(root.rglob("*")))
    with (scratch / "initramfs").open("wb") as archive:
        subprocess.run([program("cpio"), "-o0", "-Hnewc", "--quiet"], input=names, stdout=archive, cwd=root, check=True)
    # Under load the kernel's test of its timer can fail, and its watchdogs would only add to the time.
    options = "console=ttyS0 quiet panic=-1 no_timer_check nowatchdog mitigations=off"
    command = [qemu, "-accel", "tcg", "-nic", "none", "-nodefaults", "-display", "none", "-no-reboot", *_machine(nodes)]
    command += ["-kernel", image, "-initrd", "initramfs", "-append", options]
    command += ["-serial", "file:console", "-serial", "file:results"]
    subprocess.run(command, cwd=scratch, stdin=subprocess.DEVNULL, timeout=timeout, check=True)
    found = re.findall(r"@@ code (\d+)\n(.*?)@@ err\n(.*?)(?=@@ code|\Z)", (scratch / "results").read_text(), re.DOTALL)
    assert len(found) == len(commands), (scratch / "console").read_text()
    return {name: Outcome(int(code), out, err) for name, (code, out, err) in zip(commands, found, strict=True)}


def _copy_libraries(root):
    """The system's libraries that the files need go to the same paths."""
    files = [path for path in root.rglob("*") if path.is_file()]
    listed = subprocess.run([program("ldd"), *files], capture_output=True, text=True).stdout
    for library in set(re.findall(r"\s(/(?:usr/)?lib\S+) \(0x", listed)):
        (root / library[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, root / library[1:])


def _machine(nodes):
    cpus = sum(node.cpus for node in nodes)
    megabytes = sum(node.megabytes for node in nodes)
    flags = ["-smp", f"{cpus},sockets={cpus}", "-m", f"{megabytes}M"]
    next_cpu = 0
    for number, node in enumerate(nodes):
        parts = [f"node,nodeid={number}"]
        if node.cpus:
            parts.append(f"cpus={next_cpu}-{next_cpu + node.cpus - 1}")
        if node.megabytes:
            flags += ["-object", f"memory-backend-ram,id=m{number},size={node.megabytes}M"]
            parts.append(f"memdev=m{number}")
        flags += ["-numa", ",".join(parts)]
        next_cpu += node.cpus
    for first in range(len(nodes)):
        for other in range(first + 1, len(nodes)):
            # No two distances from a node are equal, so its nearest is known.
            distance = 20 + 4 * (other - first) + first
            flags += ["-numa", f"dist,src={first},dst={other},val={distance}"]
    return flags
