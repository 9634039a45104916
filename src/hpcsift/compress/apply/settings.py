"""The options of `compress run`, checked, and the variables in which the ranks get them."""

import importlib.util
from dataclasses import dataclass
from pathlib import Path

from hpcsift.compress.criteria.thresholds import SMALLEST_BYTES
from hpcsift.core.errors import UsageError, check_choice
from hpcsift.core.units import parse_rate, parse_size
from hpcsift.core.words import binary

PREFIX = "HPCSIFT_COMPRESS_"
# By this the user vouches that every rank has the library, which saves the roll call.
ON_ALL_RANKS = f"{PREFIX}ON_ALL_RANKS"
CODECS = ("lz4", "zstd", "shuffle-lz4", "shuffle-zstd", "raw")
# These limits are those of native/compress/startup/settings.h.
_MEMORY_BYTES = (16 * 2**20, 8 * 2**30)
_MIN_SIZE_BYTES = (256, 2**31)
_BIT_PER_S = (1, 1e15)
DEFAULT_MEMORY = "256MiB"
DEFAULT_MIN_SIZE = f"{SMALLEST_BYTES // 1024}KiB"


@dataclass(frozen=True)
class Settings:
    # An empty value means that the option was not given.
    variables: dict[str, str]
    # The heuristics, as the ranks read them.
    table: bytes | None


def settings_of(link: str | None, heuristics: Path | None, codec: str | None, memory: str, min_size: str) -> Settings:
    if codec is not None:
        if heuristics is not None:
            raise UsageError("--codec and --heuristics both say how to choose. Give one of them.")
        check_choice("--codec", codec, CODECS)
    variables = {
        f"{PREFIX}LINK": "" if link is None else str(_bit_per_s(link)),
        f"{PREFIX}CODEC": codec or "",
        f"{PREFIX}MEMORY": str(_size("--memory", memory, *_MEMORY_BYTES)),
        f"{PREFIX}MIN_SIZE": str(_size("--min-size", min_size, *_MIN_SIZE_BYTES)),
    }
    if heuristics is None:
        return Settings(variables, None)
    # These load numpy, so they wait until they are needed.
    from hpcsift.compress.apply.table import flattened
    from hpcsift.compress.criteria.heuristics import read

    return Settings(variables, flattened(read(heuristics)).encode())


def codec_libraries() -> dict[str, Path]:
    """Those in the imagecodecs wheel, by their variables. For one that is missing, the ranks take the system's."""
    package = importlib.util.find_spec("imagecodecs")
    if package is None or package.origin is None:
        return {}
    bundled = Path(package.origin).parents[1] / "imagecodecs.libs"
    libraries = {}
    for codec in ("lz4", "zstd"):
        for path in sorted(bundled.glob(f"lib{codec}-*.so*")):
            libraries[PREFIX + codec.upper()] = path
    return libraries


def _bit_per_s(link: str) -> int:
    bit_per_s = parse_rate(link, "--link")
    least, most = _BIT_PER_S
    if not least <= bit_per_s <= most:
        raise UsageError(f"--link cannot be {link!r}. Write it like 100Mb/s, or leave it out to have it measured.")
    return round(bit_per_s)


def _size(flag: str, text: str, least: int, most: int) -> int:
    size = parse_size(text, flag)
    if not least <= size <= most:
        raise UsageError(f"{flag} must be between {binary(least)} and {binary(most)}, not {text}.")
    return size
