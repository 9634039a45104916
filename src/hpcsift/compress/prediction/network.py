"""The network that a question is about, from the flags that describe it."""

from dataclasses import dataclass

from hpcsift.compress.cluster.hardware import Cluster
from hpcsift.compress.cluster.reading import read_cluster
from hpcsift.compress.cluster.sharing import RankLink, check_sharing, rank_link
from hpcsift.core.errors import UsageError
from hpcsift.core.files.opening import PathLike
from hpcsift.core.units import Quantity, parse_rate, parse_share


@dataclass(frozen=True)
class Network:
    """`ranks_per_link` is None where neither the flag nor a model says."""

    cluster: Cluster | None
    link_bit_per_s: float
    load: float
    ranks_per_link: int | None

    @classmethod
    def of(
        cls, link: Quantity | None, model: PathLike | None, load: Quantity | None, ranks_per_link: int | None
    ) -> "Network":
        load_share = 0.0 if load is None else parse_share(load, "--load")
        if model is not None and link is None:
            cluster = read_cluster(model)
            link_bit_per_s = cluster.link_bit_per_s
            if ranks_per_link is None:
                ranks_per_link = cluster.ranks_per_node
        elif link is not None and model is None:
            cluster = None
            link_bit_per_s = parse_rate(link, "--link")
            if not 1e3 <= link_bit_per_s <= 1e15:
                raise UsageError(f"--link must be between 1kb/s and 1000Tb/s, not {link!r}.")
        else:
            raise UsageError("give either --link, such as 1Gb/s, or --model, with a cluster's file or a preset's name.")
        check_sharing(load_share, ranks_per_link)
        return cls(cluster, link_bit_per_s, load_share, ranks_per_link)

    @property
    def codec_speed(self) -> float:
        return self.cluster.codec_speed if self.cluster else 1.0

    def shared_by(self, ranks: int) -> RankLink:
        return rank_link(self.cluster or self.link_bit_per_s, self.load, ranks)
