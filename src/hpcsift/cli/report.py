"""`hpcsift report`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from hpcsift.cli import options
from hpcsift.cli.answering import answer, working


def report(
    folder: Path,
    /,
    *,
    output: options.Output = None,
    json: options.Json = False,
    figures: Annotated[Literal["svg", "png", "pdf"] | None, Parameter(group=options.OUTPUT)] = None,
    quiet: options.Quiet = False,
) -> None:
    """Show a saved result again, without its input. A page that is missing is drawn again.

    Args:
        folder: What an analysis wrote with -o.
        figures: Draw the figures again as this kind of file.
    """
    with working(options.Common(quiet=quiet)):
        from hpcsift.loading import load, result_folder

        result, folder = load(folder), result_folder(folder)
        page = folder / "report.html"
        redrawn = output or (folder if figures or not page.exists() else None)
        answer(result, options.Common(output=redrawn, json=json, figures=figures or "svg", quiet=quiet))
        if redrawn is None and not json:
            print(f"\nThe page is {page}")
