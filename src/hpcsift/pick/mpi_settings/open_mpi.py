"""Open MPI's settings. It lists only the components that are still loaded, which tells the transports."""

import re
from functools import partial

from hpcsift.pick.mpi_settings import attributes
from hpcsift.pick.mpi_settings.attributes import Attribute, Layout, Library, Option
from hpcsift.pick.mpi_settings.survey import Survey

VERSION = re.compile(r"Open MPI v(\d[\w.]*)")
PREFIX = "OMPI_MCA_"
# Version 5 has both names for one component. Version 4's `sm` is an older one, which is never loaded.
_SHARED_MEMORY_BTLS = ("sm", "vader")
# These stay loaded where they carry no messages, so they count only if there is no other.
_STANDBY_BTLS = ("uct", "ofi")
# The algorithms that take a segment size. The library offers one for each collective, and the others ignore it.
_SEGMENTING = re.compile(r"(bcast|reduce) .*(chain|pipeline|binary|nomial)|allreduce segmented")


def library(survey: Survey, version: str, layout: Layout) -> Library:
    transports: list[str] = []
    limits: list[Attribute] = []
    remarks = []
    if "pml_ob1_priority" in survey.variables:
        for btl, transport in _btls_in_use(survey, layout).items():
            variable = f"btl_{btl}_eager_limit"
            transports.append(transport)
            limits.append(attributes.eager_limit(transport, variable, survey.value(variable), PREFIX))
    elif "pml_ucx_priority" in survey.variables:
        transports.append("UCX")
        limits.append(attributes.ucx_eager_limit())
    else:
        transports.append("a network library, such as libfabric or PSM2")
        remarks.append("The eager limit was not raced, since it belongs to the network library and not to Open MPI.")
    for component in ("hcoll", "ucc"):
        if survey.value(f"coll_{component}_enable"):
            remarks.append(f"Open MPI may hand collectives to {component}, and its own algorithms then have no effect.")
    return Library(f"Open MPI {version}", transports, limits, partial(_algorithms, survey, layout), remarks)


def _btls_in_use(survey: Survey, layout: Layout) -> dict[str, str]:
    """Each component that carries messages, with its name in words. Of several, Open MPI takes the most exclusive."""
    matches = (re.fullmatch(r"btl_([a-z0-9]+)_eager_limit", name) for name in survey.variables)
    loaded = [match[1] for match in matches if match and match[1] != "self"]
    local = [btl for btl in _SHARED_MEMORY_BTLS if btl in loaded]
    networks = [btl for btl in loaded if btl not in (*_SHARED_MEMORY_BTLS, "smcuda")]
    in_use = {}
    if local and layout.ranks_share_a_host:
        in_use[local[0]] = "shared memory"
    if networks and (layout.hosts > 1 or not local):
        network = max(networks, key=lambda btl: (btl not in _STANDBY_BTLS, survey.value(f"btl_{btl}_exclusivity") or 0))
        in_use[network] = "TCP" if network == "tcp" else network
    return in_use


def _algorithms(survey: Survey, layout: Layout, call: str) -> Attribute | None:
    collective = call.removeprefix("MPI_").lower()
    variable = f"coll_tuned_{collective}_algorithm"
    switch = {f"{PREFIX}coll_tuned_use_dynamic_rules": "1"}
    if variable not in survey.variables:
        variable = f"coll_libnbc_{collective}_algorithm"
        switch = {}
    if variable not in survey.variables:
        return None
    options = []
    for algorithm in survey.variables[variable].choices:
        if algorithm == "ignore" or (algorithm == "two_proc" and layout.ranks != 2):
            continue
        option = Option(algorithm, {**switch, PREFIX + variable: algorithm})
        if _SEGMENTING.match(f"{collective} {algorithm}") and f"{variable}_segmentsize" in survey.variables:
            option = attributes.with_segments(option, call, f"{variable}_segmentsize", PREFIX)
        options.append(option)
    return attributes.algorithms(call, variable, options)
