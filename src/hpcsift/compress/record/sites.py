"""Call sites under names that their author knows, the same for all ranks."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import PurePath

from hpcsift.compress.apply.advice import leaves_raw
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
    def stays_raw(self) -> bool:
        """A compiled program gets its gain from `compress run`, which does not code every call."""
        return self.reduces or (self.language != "python" and leaves_raw(self.call))

    @property
    def broadcasts(self) -> bool:
        return "bcast" in self.call.lower()


# What a rank's sites are called once there are too many to tell apart.
OTHERS = Site("calls", "other", "native")


def sites_of(callers: Collection[Caller], saved_places: Mapping[str, str]) -> dict[Caller, Site]:
    """`saved_places` are those that were looked up right after the run."""
    unsaved = [caller for caller in callers if symbols.key_of(caller) not in saved_places]
    places = symbols.places(unsaved) | dict(saved_places)
    short_names = _short_names({caller.path for caller in callers})
    sites = {}
    for caller in callers:
        file = short_names[caller.path]
        if caller.language == "python":
            place = f"{file}:{caller.place}"
        else:
            place = places.get(symbols.key_of(caller), f"{file}+{caller.place:#x}")
        sites[caller] = Site(caller.call, place, caller.language)
    return sites


def _short_names(paths: Collection[str]) -> dict[str, str]:
    """Each file's name, or its whole path where another file has the same name."""
    namesakes = Counter(PurePath(path).name for path in paths)
    names = {}
    for path in paths:
        name = PurePath(path).name
        names[path] = name if namesakes[name] == 1 else path
    return names
