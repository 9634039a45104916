"""What a recording says of each line of a program."""

import re

import polars as pl


def by_place(recording, table=None):
    table = recording.totals if table is None else table
    places = pl.Series([site.place for site in recording.sites]).gather(table["site"])
    return table.with_columns(place=places)


def sent(recording):
    sums = by_place(recording).group_by("place").agg(pl.sum("messages", "bytes"))
    return {place: (messages, size) for place, messages, size in sums.rows()}


def place_of(source, comment):
    (number,) = [number for number, line in enumerate(source.read_text().splitlines(), 1) if line.endswith(comment)]
    return f"{source.name}:{number}"


def samples_at(recording, place):
    samples = [sample for sample in recording.samples if recording.sites[sample.site].place == place]
    return [sample.data.view(sample.dtype) for sample in samples]


def worked_by_hand(source, has_mpi_4=False):
    """The messages and bytes of each line that has a comment such as `sends 3, 132`."""
    expected = {}
    for number, line in enumerate(source.read_text().splitlines(), 1):
        comment = re.search(r"(?://|!) (MPI 4 )?sends (\d+), (\d+)", line)
        if comment and (has_mpi_4 or not comment[1]):
            expected[f"{source.name}:{number}"] = (int(comment[2]), int(comment[3]))
    return expected
