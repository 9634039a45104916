"""`hpcsift numa run PLAN -- PROGRAM`."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from hpcsift.core.errors import InputError, UsageError, check_range

_KEEP = (
    "the plan's verdict is keep: its rules are no safe gain over first touch, so the program runs unplaced. "
    'To apply them all the same, change "verdict" to "place".'
)


def run(
    plan: Path,
    /,
    *command: str,
    check: Annotated[bool, Parameter(show_default=False)] = False,
    measure: Annotated[int | None, Parameter(metavar="N")] = None,
    program: Annotated[list[Path] | None, Parameter(metavar="FILE")] = None,
    export: Annotated[Path | None, Parameter(metavar="DIR")] = None,
) -> int:
    """Run a normal build, which follows --, with its pages placed and its threads pinned as a plan says.

    Args:
        plan: The plan.json of a result, or its folder.
        command: The program, built with -g, and its arguments. Its output, signals and exit code are passed on.
        check: At the end, report how many of the planned sites' pages were on their nodes.
        measure: Time first touch, interleaving and the plan, this often each.
        program: A binary that holds sites and that the command does not name: one that a script starts, or a plug-in.
            May repeat.
        export: Run nothing, but write a folder whose script `run` applies the plan with no Python.
    """
    from hpcsift.numa.apply import launching, measuring
    from hpcsift.numa.apply.placement import Placement, mapped
    from hpcsift.numa.plan import NAME, read_plan
    from hpcsift.recording import children
    from hpcsift.recording.children import check_command

    check_range("--measure", 1 if measure is None else measure, 1, measuring.MAX_ROUNDS)
    if export is not None and (check or measure):
        raise UsageError("--export runs nothing, so it goes with neither --check nor --measure.")
    check_command(command)
    if plan.is_dir() and not (plan / NAME).exists():
        raise InputError(f"holds no {NAME}. `hpcsift numa TRACE -o DIR` writes one, but not for a whole dataset.", plan)
    rules = read_plan(plan)
    kept = rules.verdict == "keep" and not (measure and rules.rules)
    text, warnings = Placement(None, [_KEEP]) if kept else mapped(rules, command, program or ())
    if text is None and export is not None:
        raise InputError(
            f"there is nothing to export: {warnings[0].replace('runs unplaced', 'would run unplaced')}", plan
        )
    for warning in warnings if not children.rank() else ():
        print(f"warning: {warning}", file=sys.stderr)
    if text is None:
        return children.run(command, {})
    if export is not None:
        script = launching.export(text, export)
        print(f"Exported. Next: {shlex.join([str(script), *command])}", file=sys.stderr)
        return 0
    if measure is None:
        return launching.launch(text, command, check).code
    code, findings = measuring.measure(text, command, measure, check)
    print(findings, file=sys.stderr)
    return code
