"""Ways in which a file gets damaged. Each takes its bytes and a `random.Random`."""

import re

# fmt: off
NUMBERS = (
    b"0", b"-1", b"0.0", b"1e308", b"-1e308", b"1e-320", b"1e999", b"1e18", b"1e-18", b"nan", b"NaN", b"Infinity",
    b"4294967296", b"9223372036854775807", b"18446744073709551615", b"9" * 30, b"9" * 400, b"9" * 5000, b"1,5",
    "\N{ARABIC-INDIC DIGIT THREE}".encode(), "\N{SUPERSCRIPT TWO}".encode(),
)
WORDS = (
    b"", b" ", b"-", b"null", b"true", b"[]", b"{}", b'""', b'"', b"N/A", b"#", b"*", b"^.*$", b"line", b"time",
    b"\\ud800", b"\\u0000", b"\xff\xfe", b"\x1b[0m", b"\n", b",", b";", b"\t", b"|",
)
# fmt: on
_INTEGERS = (0, 1, -1, 2**15, 2**31 - 1, 2**32, 2**62, 2**63 - 1, -(2**63))
_NUMBER = re.compile(rb"(?<![\w.])(?:0x)?\d[\da-f]*(?:\.\d+)?")
_TOKEN = re.compile(rb'"[^"\n]*"|[\w.]+')


def cut(data, rng):
    """A killed job. Half the time early, where the headers are."""
    return data[: rng.randrange(min(len(data), rng.choice([200, len(data)])))]


def beheaded(data, rng):
    return data[rng.randrange(len(data)) :]


def shuffled(data, rng):
    lines = data.splitlines(keepends=True)
    kept = rng.randrange(min(4, len(lines)))
    return b"".join([*lines[:kept], *rng.sample(lines[kept:], len(lines) - kept)])


def lines_lost(data, rng):
    lines = data.splitlines(keepends=True)
    start = rng.randrange(min(len(lines), rng.choice([4, len(lines)])))
    return b"".join([*lines[:start], *lines[start + rng.choice([1, 1, 2, len(lines) - start - 1, len(lines)]) :]])


def spliced(data, rng):
    """Two programs write to one file."""
    start, place = rng.randrange(len(data)), rng.randrange(len(data))
    return data[:place] + data[start : start + rng.choice([3, 30, 300])] + data[place:]


def doubled(data, rng):
    return data * 2


def flipped(data, rng):
    changed = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 8])):
        changed[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
    return bytes(changed)


def overwritten(data, rng):
    """An extreme integer in a binary file's field, or a hole in a text."""
    at = rng.randrange(len(data)) // 4 * 4
    word = rng.choice(_INTEGERS).to_bytes(8, "little", signed=True)[: rng.choice([4, 8])]
    return data[:at] + word + data[at + len(word) :]


def odd_number(data, rng):
    return _replaced(data, rng, _NUMBER, rng.choice(NUMBERS))


def odd_word(data, rng):
    return _replaced(data, rng, _TOKEN, rng.choice([*WORDS, *_TOKEN.findall(data)[:12]]))


def odd_column(data, rng):
    """The same place in each line below the first few, as a dead sensor leaves it."""
    place, kept, word = rng.randrange(8), rng.randrange(4), rng.choice([*NUMBERS[:9], *NUMBERS[:17], *WORDS[:10]])
    lines = data.splitlines(keepends=True)
    for at in range(kept, len(lines)):
        if found := list(_NUMBER.finditer(lines[at])):
            start, end = found[place % len(found)].span()
            lines[at] = lines[at][:start] + word + lines[at][end:]
    return b"".join(lines)


def _replaced(data, rng, pattern, word):
    found = list(pattern.finditer(data))
    start, end = rng.choice(found[: rng.choice([12, len(found)])]).span() if found else (0, 0)
    return data[:start] + word + data[end:]


WAYS = (cut, beheaded, shuffled, lines_lost, spliced, doubled, flipped, overwritten, odd_number, odd_word, odd_column)


def damaged(files, way, rng):
    """One of the files is damaged, and now and then in a second way too."""
    name = rng.choice(sorted(files))
    data = way(files[name], rng) if files[name] else b""
    return files | {name: rng.choice(WAYS)(data, rng) if data and rng.random() < 0.25 else data}
