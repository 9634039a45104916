"""A model as a commented TOML file."""

import json
import textwrap
from collections.abc import Mapping
from pathlib import Path

from hpcsift.compress.cluster.keys import FORMAT_VERSION, KEYS, Value
from hpcsift.core.files.staging import replacing_files

_HEAD = f"""\
# A cluster, for `hpcsift compress simulate --model FILE` and `hpcsift compress DATA --model FILE`.
# Only nodes.count and network.bandwidth are required. A value with a unit stands in quotes.
format_version = {FORMAT_VERSION}
name = """


def leads() -> dict[str, str]:
    """The text that stands before each key's value. The form puts its file together from the same pieces."""
    pieces = {"name": _HEAD}
    previous_section = ""
    for key in KEYS:
        section, _, name = key.name.partition(".")
        comment = textwrap.fill(key.meaning, 100, initial_indent="# ", subsequent_indent="# ")
        lead = f"{comment}\n{name} = "
        if section != previous_section:
            lead = f"\n[{section}]\n{lead}"
        pieces[key.name] = lead
        previous_section = section
    return pieces


def text_of(values: Mapping[str, Value]) -> str:
    return "".join(f"{lead}{_as_toml(values[name])}\n" for name, lead in leads().items())


def _as_toml(value: Value) -> str:
    """TOML's strings and numbers are JSON's, but for the one control character that JSON leaves as it is."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def write_all(texts: Mapping[Path, str]) -> None:
    """Each file appears whole, and none before all are written."""
    if texts:
        with replacing_files(*texts) as drafts:
            for draft, text in zip(drafts, texts.values(), strict=True):
                draft.write_text(text, encoding="utf-8", errors="replace")
