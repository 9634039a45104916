"""`pick mpi` on a program whose time is a function of its settings, so that no MPI runs."""

from types import SimpleNamespace
from unittest import mock

import numpy as np
import polars as pl

import hpcsift
from hpcsift.pick.mpi_settings import analysis, open_mpi
from hpcsift.pick.mpi_settings.attributes import Layout
from hpcsift.pick.mpi_settings.profiling import Profile
from hpcsift.pick.mpi_settings.program import Outcome, Program
from hpcsift.pick.mpi_settings.survey import Survey, Variable

EAGER = "OMPI_MCA_btl_tcp_eager_limit"
BCAST = "OMPI_MCA_coll_tuned_bcast_algorithm"
SEGMENT = f"{BCAST}_segmentsize"
ALLREDUCE = "OMPI_MCA_coll_tuned_allreduce_algorithm"
LAYOUT = Layout(ranks=4, hosts=4)
VARIABLES = {
    "pml_ob1_priority": Variable(20),
    "btl_tcp_eager_limit": Variable(65536),
    "coll_tuned_bcast_algorithm": Variable(0, ("ignore", "linear", "chain", "pipeline", "binomial", "scatter")),
    "coll_tuned_bcast_algorithm_segmentsize": Variable(0),
    "coll_tuned_allreduce_algorithm": Variable(0, ("ignore", "ring", "rabenseifner")),
    "coll_tuned_barrier_algorithm": Variable(0, ("ignore", "linear", "tree")),
    "coll_libnbc_ibcast_algorithm": Variable(0, ("ignore", "linear", "chain")),
}
HANG = float("inf")


def recording(**shares):
    """A run of 1 s. For each call, its share on all ranks or a list of each rank's."""
    rows = []
    for name, share in shares.items():
        for rank, time_s in enumerate(np.broadcast_to(share, LAYOUT.ranks)):
            rows.append({"rank": rank, "name": name, "count": 10, "time_s": float(time_s)})
    calls = pl.DataFrame(rows)
    ranks = calls.group_by("rank").agg(serial_s=1 - pl.sum("time_s"))
    ranks = ranks.with_columns(span_begin_s=0.0, span_end_s=1.0, parallel_s=0.0, queue_s=0.0, waiting_s=0.0)
    return SimpleNamespace(ranks=ranks, calls=calls)


def raced(time_of, *, shares=None, noise=0.01, seed=0, command=("true",), **options):
    """`time_of` gives the seconds for some settings, or a text, which is why the run fails."""
    rng = np.random.default_rng(seed)

    def run(_, settings, limit_s):
        time_s = time_of(settings)
        if isinstance(time_s, str):
            return Outcome(0.1, failure=time_s)
        time_s *= rng.lognormal(0, noise)
        return Outcome(time_s, time_s) if time_s < limit_s else Outcome(limit_s)

    library = open_mpi.library(Survey("", VARIABLES), "4.1.4", LAYOUT)
    first = Profile(run(None, {}, HANG), recording(**shares or {"MPI_Bcast": 0.8}), LAYOUT, library)
    with (
        mock.patch.object(analysis, "profile", return_value=first),
        mock.patch.object(analysis, "run_to_its_end", lambda program, _, *arguments: run(program, *arguments)),
        mock.patch.object(Program, "run", run),
    ):
        return hpcsift.pick.mpi(command, seed=seed, **options)


def broadcast(settings):
    """A pipeline is the slowest algorithm without segments, and the fastest with those of 4 KiB."""
    if settings.get(BCAST) == "pipeline":
        return {"4096": 1.0, "16384": 1.2, "65536": 2.0}.get(settings.get(SEGMENT), 4.0)
    return 3.0


def crashing(message):
    return lambda settings: message if settings.get(BCAST) == "chain" else broadcast(settings)


def eager_gain(speedup):
    return lambda settings: 1 / speedup if int(settings.get(EAGER, 0)) >= 2**20 else 1.0
