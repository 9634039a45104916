"""`hpcsift pick compare OLD NEW`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from hpcsift.cli import options
from hpcsift.cli.answering import answer, working
from hpcsift.core.errors import UsageError
from hpcsift.core.keywords import Keywords

_Side = Annotated[list[Path] | None, Parameter(metavar="FILE...", consume_multiple=True)]


def compare_command(
    sides: Annotated[list[Path] | None, Parameter("OLD NEW")] = None,
    /,
    *,
    threshold: Annotated[str, Parameter(metavar="SHARE")] = "5%",
    old: _Side = None,
    new: _Side = None,
    markdown: Annotated[bool, Parameter(group=options.OUTPUT, show_default=False)] = False,
    candidates: Annotated[list[str] | None, Parameter("--candidate", metavar="FIELD", group=options.INPUT)] = None,
    group_by: Annotated[list[str] | None, Parameter(metavar="FIELD", group=options.INPUT)] = None,
    format: options.Format = None,
    column: options.Columns = None,
    unit: options.Units = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    common: options.Common = options.DEFAULTS,
) -> int:
    """Check whether any benchmark got slower. The exit code is 3 if one did, or if one fails or is missing.

    Args:
        sides: The timings before and after the change, in any format that `pick` reads. Each is a file, or a folder
            with a file for each run.
        threshold: How much slower a benchmark may get.
        old: In place of OLD, a file for each run before the change. May repeat.
        new: In place of NEW, a file for each run after the change. May repeat.
        markdown: Print the answer as a comment for a pull request.
        candidates: A table's column that names the benchmarks, if it is not recognised. May repeat.
        group_by: A further column that tells benchmarks apart. May repeat.
    """
    keywords = Keywords(compare_command, locals())
    columns = options.pairs("--column", "ROLE=NAME", column)
    units = options.pairs("--unit", "COLUMN=UNIT", unit)
    before, after = _old_and_new(sides or [], old or [], new or [])
    if markdown and common.json:
        raise UsageError("give --markdown or --json, not both. With -o, the JSON is in result.json.")
    with working(common, "hpcsift.pick.compare", [*before, *after]) as workers:
        from hpcsift.pick import compare
        from hpcsift.pick.comparison.changes import REGRESSION_EXIT_CODE

        result = keywords.call(compare, before, after, columns=columns, units=units, workers=workers, seed=common.seed)
        if markdown:
            if common.output is not None:
                result.save(common.output, common.figures)
            print(result.markdown(), end="")
        else:
            answer(result, common)
    return REGRESSION_EXIT_CODE if result.verdict == "regression" else 0


def _old_and_new(sides: list[Path], old: list[Path], new: list[Path]) -> tuple[list[Path], list[Path]]:
    if len(sides) == 2 and not old and not new:
        return sides[:1], sides[1:]
    if old and new and not sides:
        return old, new
    raise UsageError("give two files or folders, OLD NEW, or else several files a side as --old FILE... --new FILE...")
