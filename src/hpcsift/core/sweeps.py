"""Putting the values of a sweep into a command."""

import re
from collections.abc import Mapping

# The shell's `$$` is its process id, and lends no dollar to the braces after it.
_PLACE = re.compile(r"\$\$|\$?\{(\w+)\}")


def filled(text: str, setting: Mapping[str, str]) -> str:
    """With each value in place of `{NAME}` and of `${NAME}`. Other names stay, for the shell."""
    return _PLACE.sub(lambda match: setting.get(match[1], match[0]), text)
