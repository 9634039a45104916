"""Call sites under names that their author knows, the same for all ranks."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import PurePath

from hpcsift.compress.record import symbols
from hpcsift.compress.record.callers import Caller


@dataclass(frozen=True)
class Site:
    call: str  # such as MPI_Isend
    place: str  # such as halo.c:42
    language: str  # "python" or "native"

    @property
    def name(self) -> str:
        return f"{self.place} {self.call}"

    @property
    def reduces(self) -> bool:
        """MPI must read these values on their way."""
        return "reduce" in self.call.lower() or "scan" in self.call.lower()

    @property
    def broadcasts(self) -> bool:
        return "bcast" in self.call.lower()


# What a rank's sites are called once there are too many to tell apart.
OTHERS = Site("calls", "other", "native")


def sites_of(callers: Collection[Caller], saved: Mapping[str, str]) -> dict[Caller, Site]:
    """`saved` are the places that were looked up right after the run."""
    places = {**symbols.places(caller for caller in callers if symbols.key_of(caller) not in saved), **saved}
    namesakes = Counter(PurePath(path).name for path in {caller.path for caller in callers})

    def place(caller: Caller) -> str:
        file = name if namesakes[name := PurePath(caller.path).name] == 1 else caller.path
        if caller.language == "python":
            return f"{file}:{caller.place}"
        return places.get(symbols.key_of(caller), f"{file}+{caller.place:#x}")

    return {caller: Site(caller.call, place(caller), caller.language) for caller in callers}
