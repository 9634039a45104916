import numpy as np
import polars as pl
import pytest

from hpcsift.compress import simulate
from hpcsift.compress.cluster.reading import read_cluster
from hpcsift.compress.record.recording import Recording, Sample
from hpcsift.compress.record.sites import Site
from hpcsift.compress.simulation import notices
from hpcsift.compress.simulation.workloads.replay import replay_of


def test_bytes_without_a_peer_or_without_a_sample_are_counted_in_warnings():
    """Of 100 messages of 8 kB, 40 have a sample, 30 have none, 20 are reduced, and 10 go to an unknown peer."""
    calls = ("MPI_Send", "MPI_Isend", "MPI_Reduce", "MPI_Ssend")
    totals = pl.DataFrame({"site": [0, 1, 2, 3], "peer": [1, 1, 1, -1], "messages": [40, 30, 20, 10]})
    recording = Recording(
        origin="made up",
        command=(),
        hosts=("a", "b"),
        elapsed_s=np.ones(2),
        in_mpi_s=np.zeros(2),
        sites=tuple(Site(call, "main.c:1", "native") for call in calls),
        totals=totals.with_columns(source=0, dtype=pl.lit("int64"), size_class=13, bytes=8000 * pl.col("messages")),
        samples=(Sample(0, np.dtype("int64"), 13, 8000, np.arange(1000, dtype=np.int64).view(np.uint8)),),
        warnings=(),
    )
    replay = replay_of(recording, read_cluster("paper1"))
    shares = {notice.code: notice.message.split()[0] for notice in notices.of_replay(replay)}
    assert shares == {"unknown_peers": "10%", "not_measured": "30%"}
    assert [phase.repeats for phase in replay.workload.phases] == [1, 40, 30, 20]


@pytest.mark.parametrize(
    ("call", "model", "is_advised"),
    [("MPI_Send", "paper1", True), ("MPI_Send", "infiniband", False), ("MPI_Ssend", "paper1", False)],
)
def test_the_recorded_command_is_advised_where_it_pays(monkeypatch, metrics_file, tmp_path, call, model, is_advised):
    """Rank 0 computes for 10 s, and sends 1 GB of rising integers."""
    totals = {"source": 0, "peer": 1, "site": 0, "dtype": "int64", "size_class": 17, "messages": 10**4, "bytes": 10**9}
    recording = Recording(
        origin="made up",
        command=("srun", "./app"),
        hosts=("a", "b"),
        elapsed_s=np.full(2, 10.0),
        in_mpi_s=np.zeros(2),
        sites=(Site(call, "main.c:1", "native"),),
        totals=pl.DataFrame(totals),
        samples=(Sample(0, np.dtype("int64"), 17, 10**5, np.arange(12_500, dtype=np.int64).view(np.uint8)),),
        warnings=(),
    )
    monkeypatch.setattr("hpcsift.compress.record.recording.read", lambda _: recording)
    result = simulate(model=model, metrics=metrics_file, workload=tmp_path, ranks_per_link=1)
    assert any("`hpcsift compress run -- srun ./app`" in line for line in result.advice) == is_advised
    assert len(result.advice) == is_advised
