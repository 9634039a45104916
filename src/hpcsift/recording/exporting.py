"""A folder whose script `run` preloads a library of ours, for machines and jobs that have no Python."""

import os
import shlex
import shutil
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from hpcsift.core.errors import OutputError
from hpcsift.core.files.staging import replacing_files
from hpcsift.recording.launchers.forwarding import OPEN_MPI_LIST_VARIABLE, forwarded

SCRIPT = "run"
_TEMPLATE = """#!/bin/sh
# Usage: run PROGRAM [ARGUMENTS...]. {usage}
[ $# != 0 ] || {{ echo "error: give the program and its arguments." >&2; exit 2; }}
here=$(dirname -- "$(readlink -f -- "$0")")
# The loader splits its lists at colons and blanks, and expands $, so it is given such a folder through a link.
case $here in *[:\\;\\ \\$]*)
    links=${{HPCSIFT_CACHE:-${{XDG_CACHE_HOME:-$HOME/.cache}}/hpcsift}}
    case $links in *[:\\;\\ \\$]* | [!/]*) links=/tmp/hpcsift-$(id -u) ;; esac
    link=$links/export-$(printf %s "$here" | md5sum | cut -c 1-16)
    (umask 077 && mkdir -p "$links" && [ -O "$links" ] && ln -sn "$here" "$link") 2>/dev/null
    if [ ! -O "$links" ] || [ "$(readlink "$link")" != "$here" ]; then
        echo "warning: the program runs without hpcsift, since $link cannot be made. Move $here to a plain path." >&2
        exec "$@"
    fi
    here=$link
esac
{setup}{exports}
exec "$@"
"""


def export(
    folder: Path,
    library: Path,
    files: Mapping[str, bytes],
    *,
    file_variables: Mapping[str, str],
    user_variables: Sequence[str],
    command: Sequence[str],
    usage: str,
    setup: str = "",
    preload_first: bool = True,
    optional: Collection[str] = (),
) -> Path:
    """Write the folder, over nothing but an earlier export, and return the script's path.

    Args:
        folder: Where to write.
        library: The library that the script preloads.
        files: The names and contents of the files that the library reads.
        file_variables: For each variable that tells the library of a file, that file's name.
        user_variables: Those by which the user steers the library. They are passed on to other hosts too.
        command: An example of what the script will run. It shows which launcher has to pass the variables on.
        usage: A sentence for the script's first comment.
        setup: Lines for the script, before it exports the variables. They find the folder in `$here`.
        preload_first: Whether the library goes before those that the user preloads, or after them.
        optional: The names that only some exports of this kind hold. An earlier one's files are removed.
    """
    check_folder(folder, [library.name, *files], optional)
    names = [library.name, *files, SCRIPT]
    exports = [f'export {variable}="$here/{name}"' for variable, name in file_variables.items()]
    exports += [f'export {variable}="${{{variable}:-}}"' for variable in user_variables]
    if preload_first:
        exports.append(f'export LD_PRELOAD="$here/{library.name}${{LD_PRELOAD:+:$LD_PRELOAD}}"')
    else:
        exports.append(f'export LD_PRELOAD="${{LD_PRELOAD:+$LD_PRELOAD:}}$here/{library.name}"')
    needed = [*file_variables, *user_variables, "LD_PRELOAD"]
    exports += _forwarding_lines(command, needed)
    script = _TEMPLATE.format(usage=usage, setup=setup, exports="\n".join(exports))
    with replacing_files(*(folder / name for name in names)) as (library_draft, *file_drafts, script_draft):
        shutil.copy(library, library_draft)
        for draft, content in zip(file_drafts, files.values(), strict=True):
            draft.write_bytes(content)
        script_draft.write_bytes(os.fsencode(script))
        script_draft.chmod(0o755)
    for name in optional:
        if name not in files and (folder / name).is_file():
            (folder / name).unlink()
    return folder / SCRIPT


def check_folder(folder: Path, names: Collection[str], optional: Collection[str]) -> None:
    """Refuse a folder that holds anything but an earlier export, which has these files and its script."""
    try:
        found = {entry.name for entry in folder.iterdir()} if folder.exists() else set()
    except OSError as error:
        raise OutputError(f"{folder} cannot be written: {error.strerror}.") from error
    if found and found.union(optional) != {*names, *optional, SCRIPT}:
        raise OutputError(f"{folder} holds other files. Choose a new folder with --export.")


def _forwarding_lines(command: Sequence[str], names: Sequence[str]) -> list[str]:
    """A later run may name variables to Open MPI in another way than `command` does, and the ways do not mix."""
    for_launcher = forwarded(command, dict.fromkeys(names, "")).variables
    if not for_launcher:
        return []
    assignments = " ".join(f"{name}={shlex.quote(value)}" for name, value in for_launcher.items())
    theirs = OPEN_MPI_LIST_VARIABLE
    return [
        f'case "${{{theirs}:+listed}} $* " in',
        f'listed*) export {theirs}="${theirs};{";".join(names)}" ;;',
        "*mca_base_env_list* | *-tune\\ *) ;;",
        f"*) export {assignments} ;;",
        "esac",
    ]
