"""Running the cases, and the page that leads to their pages."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from hpcsift.core.compute import progress
from hpcsift.core.compute.workers import Workers
from hpcsift.core.errors import Notice
from hpcsift.core.files.output import replacing
from hpcsift.demo.cases import CASES
from hpcsift.report import page
from hpcsift.report.shown import ShownResult

FORMAT = "hpcsift.demo"
LEAD = "All data here is generated. Each analysis got files with a planted truth, and had to find it."


def write(folder: Path, figures: str, seed: int, workers: Workers) -> dict[str, ShownResult]:
    """Fill `folder`, all or nothing, with the inputs, a result for each analysis, and index.html."""
    results, entries = {}, []
    with replacing(folder, FORMAT) as staging, progress.task("Running the five analyses", len(CASES)) as reach:
        (staging / "inputs").mkdir()
        for name, case in CASES.items():
            result = _labelled(case.run(staging / "inputs", seed, workers), case.planted, staging, folder)
            (staging / name).mkdir()
            svgs, report = result.write(staging / name, figures), result.report()
            facts = {"verdict": result.verdict, "summary": result.summary, "question": report.question}
            proof = {"title": report.plots[0].title, "svg": page.inline(svgs[report.plots[0].name])}
            entries.append({"name": name, "planted": case.planted, **facts, **proof})
            results[name] = result
            reach(len(results))
        index = page.fill("index.html", title="hpcsift demo", lead=LEAD, entries=entries)
        (staging / "index.html").write_text(index, encoding="utf-8")
    return results


def _labelled(result: ShownResult, planted: str, staging: Path, folder: Path) -> ShownResult:
    """Saying that the data is generated, and naming the inputs where they will be."""

    def moved(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return type(value)(map(moved, value))
        return value.replace(str(staging), str(folder)) if isinstance(value, str) else value

    options = {name: moved(value) for name, value in result.provenance.options.items()}
    changes: dict[str, Any] = {
        "provenance": replace(result.provenance, inputs=moved(result.provenance.inputs), options=options),
        "warnings": (Notice("generated", f"the data is generated. {planted}"), *result.warnings),
    }
    if validation := getattr(result, "validation", None):
        changes["validation"] = tuple(replace(one, trace=moved(one.trace)) for one in validation)
    return replace(result, **changes)
