"""Running the cases, and the page that leads to their pages."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from hpcsift.core.compute import progress
from hpcsift.core.compute.workers import Workers
from hpcsift.core.errors import Error, Notice
from hpcsift.core.files.output import replacing
from hpcsift.demo.cases import CASES, Case
from hpcsift.job.result import JobResult
from hpcsift.report import page
from hpcsift.report.shown import ShownResult, below

FORMAT = "hpcsift.demo"
LEAD = "Each analysis got data with a planted truth, and had to find it. The data is generated, unless it says real."


def write(folder: Path, figures: str, seed: int, workers: Workers) -> dict[str, str]:
    """Fill `folder`, all or nothing, with the inputs, a result for each case, and index.html. Returns the answers."""
    found, entries, gaps = {}, [], []
    with replacing(folder, FORMAT) as staging, progress.task("Running the analyses", len(CASES)) as reach:
        (staging / "inputs").mkdir()
        for name, case in CASES.items():
            try:
                result = _labelled(case.run(staging / "inputs", seed, workers), case, staging, folder)
            except Error as error:
                if not case.is_real:
                    raise
                found[name] = f"Nothing, since no real program could be recorded: {error}"
                gaps.append(f"{name} is left out, since no real program could be recorded: {error}")
                continue
            (staging / name).mkdir()
            with below("All analyses of the demo", "index.html"):
                svgs = result.write(staging / name, figures)
            report = result.report()
            found[name] = _all_found(result)
            facts = {"badge": page.badge(result, report), "summary": found[name], "question": report.question}
            plot = report.plots[0]
            proof = {
                "title": plot.title,
                "svg": page.inline(svgs[plot.name]),
                "narrow_image": page.narrow_image(report, plot),
                "compact": report.compact,
            }
            entries.append({"name": name, "planted": case.planted, **facts, **proof})
            reach(len(found))
        index = page.fill("index.html", title="hpcsift demo", lead=LEAD, entries=entries, gaps=gaps)
        (staging / "index.html").write_text(index, encoding="utf-8")
    return found


def _all_found(result: ShownResult) -> str:
    """On a busy machine, a real run's first finding is that, and the planted one comes second."""
    later = result.findings[1:] if isinstance(result, JobResult) else ()
    return " ".join([result.summary, *(finding.summary for finding in later)])


def _labelled(result: ShownResult, case: Case, staging: Path, folder: Path) -> ShownResult:
    """Saying that the data is generated, and naming the inputs where they will be."""

    def moved(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return type(value)(map(moved, value))
        return value.replace(str(staging), str(folder)) if isinstance(value, str) else value

    options = {name: moved(value) for name, value in result.provenance.options.items()}
    changes: dict[str, Any] = {
        "provenance": replace(result.provenance, inputs=moved(result.provenance.inputs), options=options),
    }
    if not case.is_real:
        changes["warnings"] = (Notice("generated", f"the data is generated. {case.planted}"), *result.warnings)
    if isinstance(result, JobResult):
        changes["companions"] = {
            name: partial(_labelled_companion, get, case, staging, folder) for name, get in result.companions.items()
        }
    if validation := getattr(result, "validation", None):
        changes["validation"] = tuple(replace(one, trace=moved(one.trace)) for one in validation)
    return replace(result, **changes)


def _labelled_companion(get: Callable[[], ShownResult], case: Case, staging: Path, folder: Path) -> ShownResult:
    return _labelled(get(), case, staging, folder)
