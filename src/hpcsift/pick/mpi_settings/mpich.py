"""MPICH's settings. It lists those of all its devices, so the one that it was built for says which apply."""

import re
from dataclasses import replace
from functools import partial

from hpcsift.pick.mpi_settings import attributes
from hpcsift.pick.mpi_settings.attributes import Attribute, Layout, Library, Option
from hpcsift.pick.mpi_settings.survey import Survey
from hpcsift.recording import environment

VERSION = re.compile(r"MPICH Version:\s*(\d[\w.]*)")
_PREFIX = "MPIR_CVAR_"
# For each device, the variables that may hold its eager limit: within a host, and between hosts.
_LOCAL_LIMITS = {"ch3": "NEMESIS_SHM_EAGER_MAX_SZ", "ch4": "CH4_SHM_POSIX_IQUEUE_CELL_SIZE"}
_NETWORK_LIMITS = {"ch3": "CH3_EAGER_MAX_MSG_SIZE", "ch4": "CH4_OFI_EAGER_THRESHOLD"}
# The algorithms are named only in a variable's help, as lines of "NAME - what it does". Up to version 4.0 the line ends
# are lost, and each name follows the last word of the line before.
_ALGORITHM = re.compile(r"(?:\n|\)|based algorithms|algorithm|Tree|Allgather|Ring)([a-z][a-z0-9_]*) +- ")
# A larger cell of shared memory needs a pack buffer as large, and from these sizes on a single copy would replace it.
_RAISED_WITH_THE_CELL = (
    "CH4_PACK_BUFFER_SIZE",
    "CH4_AM_PACK_BUFFER_SIZE",
    "CH4_IPC_CMA_P2P_THRESHOLD",
    "CH4_IPC_XPMEM_P2P_THRESHOLD",
)
_NEVER_TRIED = re.compile(
    r"auto"  # is no algorithm
    r"|inplace|sendrecv_replace"  # are right only for MPI_IN_PLACE
    r"|noncommutative"  # aborts unless the ranks are a power of two
    r"|tsp_scatterv"  # gives wrong data on three ranks in MPICH 4.0, without an error
)


def library(survey: Survey, version: str, layout: Layout) -> Library:
    device, network = _device(survey)
    limits: dict[str, Attribute | None] = {}
    if layout.ranks_share_a_host:
        limits["shared memory"] = _eager_limit(survey, "shared memory", _LOCAL_LIMITS.get(device))
    if layout.hosts > 1:
        limits[network] = _eager_limit(survey, network, _NETWORK_LIMITS.get(device))
    transports = list(limits)
    # Some builds leave even the messages within a host to UCX.
    if network == "UCX":
        limits[network] = attributes.ucx_eager_limit()
    remarks = [
        f"The eager limit of {transport} was not raced, since this MPICH has no setting for it."
        for transport, limit in limits.items()
        if limit is None
    ]
    known_limits = [limit for limit in limits.values() if limit is not None]
    return Library(f"MPICH {version}", transports, known_limits, partial(_algorithms, survey), remarks)


def _eager_limit(survey: Survey, transport: str, name: str | None) -> Attribute | None:
    variable = f"{_PREFIX}{name}"
    if variable not in survey.variables:
        return None
    limit = attributes.eager_limit(transport, variable, survey.value(variable))
    if name != _LOCAL_LIMITS["ch4"]:
        return limit
    options = []
    for option in limit.options:
        size = option.settings[variable]
        settings = {variable: size}
        for other in _RAISED_WITH_THE_CELL:
            if 0 < (survey.value(_PREFIX + other) or 0) < int(size):
                settings[_PREFIX + other] = size
        options.append(Option(option.label, settings))
    return replace(limit, options=options)


def _device(survey: Survey) -> tuple[str, str]:
    """As in "ch4:ucx ofi", where the first network module is taken unless the user names another."""
    found = re.search(r"MPICH Device:\s*(\w+):?(\w*)", survey.version)
    device, module = found.groups() if found else ("", "")
    if device != "ch4":
        return device, "the network"
    module = environment.given().get(f"{_PREFIX}CH4_NETMOD") or module
    return device, "UCX" if module.lower() == "ucx" else "libfabric"


def _algorithms(survey: Survey, call: str) -> Attribute | None:
    stem = _PREFIX + call.removeprefix("MPI_").upper()
    variable = f"{stem}_INTRA_ALGORITHM"
    if variable not in survey.variables:
        return None
    # The device would otherwise put its own algorithm before the one that we name.
    switch = {}
    if survey.value(f"{stem}_DEVICE_COLLECTIVE"):
        switch[f"{stem}_DEVICE_COLLECTIVE"] = "0"
    options = []
    for algorithm in _ALGORITHM.findall(survey.variables[variable].description):
        if _NEVER_TRIED.search(algorithm):
            continue
        option = Option(algorithm, {**switch, variable: algorithm})
        segments = _segment_variable(stem, algorithm)
        if segments in survey.variables:
            option = attributes.with_segments(option, call, segments)
        options.append(option)
        # A tree with one child a node is a pipeline, which sends each byte once over each link. It has no other name.
        if algorithm == "pipelined_tree" and f"{stem}_TREE_KVAL" in survey.variables:
            options.append(replace(option, label="pipeline", settings={**option.settings, f"{stem}_TREE_KVAL": "1"}))
    return attributes.algorithms(call, variable, options)


def _segment_variable(stem: str, algorithm: str) -> str:
    if algorithm == "tsp_ring":
        return f"{stem}_RING_CHUNK_SIZE"
    # MPI_Bcast's plain tree sends whole messages, beside its pipelined one.
    is_whole = algorithm == "tree" and stem.endswith("_BCAST")
    if algorithm.endswith("tree") and not is_whole:
        return f"{stem}_TREE_PIPELINE_CHUNK_SIZE"
    return ""
