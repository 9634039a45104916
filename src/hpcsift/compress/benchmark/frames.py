"""The timed cases, summed up by codec."""

import polars as pl


def means(cases: pl.DataFrame, *by: str) -> pl.DataFrame:
    """The geometric means of ratio and speeds, for each codec and each value of the columns `by`.

    Messages of nothing but zeros are left out, since no codec sees them.
    """
    coded = cases.filter(pl.col("redundancy") < 1)
    costs = pl.col("ratio", "encode_bytes_per_s", "decode_bytes_per_s")
    return coded.group_by("codec", *by, maintain_order=True).agg(costs.log().mean().exp())
