"""Long names, shortened so that they still differ."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from hpcsift.core.words import shorten

# Two labels of this length still fit a sentence, and one fits beside a figure's row.
LABEL_WIDTH = 60

_GAP = "\N{HORIZONTAL ELLIPSIS} "
# A word or a part of a path, with the separator that follows it.
_WORD = re.compile(r"[^\s/]*[\s/]+|[^\s/]+")


def shortened(names: Sequence[str], width: int = LABEL_WIDTH) -> list[str]:
    """If any name is too long, all lose the words that they share. Those that end up alike are numbered."""
    if all(len(name) <= width for name in names):
        return list(names)
    if len(names) > 1:
        names = _without_shared_words(names)
    return numbered_if_alike([shorten(name, width) for name in names])


def numbered_if_alike(names: Sequence[str]) -> list[str]:
    counts = Counter(names)
    return [name if counts[name] == 1 else f"{name} #{place}" for place, name in enumerate(names, 1)]


def across_groups(keys_and_labels: Iterable[tuple[str, str]]) -> dict[str, str]:
    """What to call each candidate where several groups are meant: by its label, or by its key if the label varies."""
    labels: dict[str, set[str]] = {}
    for key, label in keys_and_labels:
        labels.setdefault(key, set()).add(label)
    varying = [key for key in labels if len(labels[key]) > 1]
    constant = {key: min(labels[key]) for key in labels}
    return constant | dict(zip(varying, shortened(varying), strict=True))


def _without_shared_words(names: Sequence[str]) -> list[str]:
    all_words = [_WORD.findall(name) for name in names]
    if len({len(words) for words in all_words}) == 1:
        # By place, since `-n 2 -t 4` and `-n 4 -t 2` share all their words.
        differs = [len(set(column)) > 1 for column in zip(*all_words, strict=True)]
        return [_elided(words, differs) for words in all_words]
    shared = set.intersection(*({word.strip() for word in words} for words in all_words))
    return [_elided(words, [word.strip() not in shared for word in words]) for words in all_words]


def _elided(words: Sequence[str], differs: Sequence[bool]) -> str:
    """The words that differ, each with the flag before it, and the program."""
    text = ""
    for place, word in enumerate(words):
        is_its_flag = word.startswith("-") and any(differs[place + 1 : place + 2])
        is_the_program = place == 0 and "=" not in word
        if is_the_program or differs[place] or is_its_flag:
            text += word
        elif not text.endswith(_GAP):
            text += _GAP
    return text.removeprefix(_GAP).removesuffix(_GAP).strip(" ,") or "".join(words)
