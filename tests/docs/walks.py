"""A walk: commands in the manual with the output that they print, which test_walks.py holds to a real run.

    <!-- files: threads/imagemagick/omp8.* gpu.csv=power/smi/rtx3090_step.csv -->
    <!-- varies -->
    ```console
    $ hpcsift threads omp8.prv.gz
    Thread 1.1.1 has 4 times the instructions ... of the other 7.
    ...
    ```

Write the commands, and let `python -m tests.docs.walks PAGE...` fill in the output. Later it rewrites the output that
no longer holds, and leaves out again what `...` left out.

- A page's walks run in order, in a fresh folder with a copy of `examples/`. `mpirun` and `mpicc` are Debian's Open MPI,
  which `lmp` needs, and `mpiexec` is the MPICH that mpi4py uses.
- `files:` links real files of the data folder in, under their own names or as NAME=PATH. The page must credit each
  file's makers, by the owner/repository in its MANIFEST.tsv.
- The output is stdout and stderr together. Line breaks and spacing are free, and `...` stands for any words or lines.
- Every `console` block is a walk, and a `pycon` block a doctest. What cannot run goes into a `bash` or `text` block.
- A command must succeed, unless `$ echo $?` follows it.
- `varies` is for a walk that times a program. Every phrase and row shown must then be printed, but its numbers and
  their units may differ. Since a busy machine adds findings and reorders them, more may be printed, and in any order.
  What only some machines print is left out by `...`, or shown and named: after `<!-- optional: mostly in | counts -->`,
  a phrase that holds one of those texts need not be printed.
"""

import csv
import os
import re
import shutil
import subprocess
import sys
import tempfile
import textwrap
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from tests.conftest import DATA
from tests.rigs import link
from tests.rigs.mpi import ROOT
from tests.rigs.programs import SCRIPTS, program

PAGES = {path.stem: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
GAP = "..."
WIDTH = 120
_WALK = re.compile(r"^(?P<notes>(?:<!--.*-->\n+)*)```console\n(?P<body>(?s:.*?))^```", re.M)
_STEP = re.compile(r"^\$ (?P<command>(?:.*\\\n)*.*)\n(?P<shown>(?:(?!\$ ).*\n)*)", re.M)
_NUMBER = re.compile(r"[<>+\-\N{MINUS SIGN}]?\d+(?:[.,]\d+)*(?:e[+-]?\d+)?")
_UNIT = re.compile(r"\b(?:[nuµm]?s|min|[kKMG]?i?[Bb]|[mkM]?[JW]|[mk]?Hz)\b")
_END_OF_PHRASE = re.compile(r"\.\.\.|[.,:;]?(?:\n|$)|[.,:;] ")
# Only a first run says this.
_FIRST_RUN = re.compile(r"^.*Compiling kernels.*\n", re.M)
_END_OF_STEP = "\x1e"
_NEEDED = ("lmp", "gcc", "make", "mpiexec", "hyperfine", "perf", "jq")
_ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "MPIR_CVAR_ENABLE_HEAVY_YIELD": "1",
    # Warnings and answers then come in the order that a terminal shows.
    "PYTHONUNBUFFERED": "1",
}


@dataclass(frozen=True)
class Step:
    command: str
    shown: str
    # Where the shown output starts in the page.
    start: int


@dataclass(frozen=True)
class Walk:
    steps: list[Step]
    varies: bool
    optional: list[str]


def walks(text):
    found = []
    for block in _WALK.finditer(text):
        matches = _STEP.finditer(text, *block.span("body"))
        steps = [Step(match["command"], match["shown"], match.start("shown")) for match in matches]
        assert block["body"].startswith("$ "), f"a console block is a walk, and starts with `$ `:\n{block['body']}"
        optional = re.search(r"<!-- optional: (.*) -->", block["notes"])
        found.append(Walk(steps, "<!-- varies -->" in block["notes"], optional[1].split(" | ") if optional else []))
    return found


def files(text):
    """The real files that a page reads, by the names that it uses."""
    named = {}
    for entry in " ".join(re.findall(r"^<!-- files: (.*) -->", text, re.M)).split():
        name, _, pattern = entry.rpartition("=")
        paths = sorted(DATA.glob(pattern))
        assert paths, f"{DATA} has no {pattern}"
        named.update({name or path.name: path for path in paths})
    return named


def makers(path):
    """The repositories that a real file, or a folder of them, came from."""
    analysis, *rest = path.relative_to(DATA).parts
    manifest = DATA / analysis / "MANIFEST.tsv"
    if not manifest.exists():
        return set()
    rows = csv.DictReader(manifest.read_text().splitlines(), delimiter="\t")
    sources = [row["source"] for row in rows if Path(row["file"]).is_relative_to(Path(*rest))]
    return {source.partition("@")[0] for source in sources if re.match(r"\S+/\S+@", source)}


def furnish(folder, text):
    """Put what a page's walks need into an empty folder."""
    shutil.copytree(ROOT / "examples", folder / "examples")
    for name, path in files(text).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).symlink_to(path)
    words = {word.strip("'") for walk in walks(text) for step in walk.steps for word in step.command.split()}
    for name in words.intersection(_NEEDED):
        program(name)
    if "examples/shaped-link" in words:
        link.require()
    if "mpirun" in words:
        (folder / ".bin").mkdir()
        for name in ("mpirun", "mpicc"):
            (folder / ".bin" / name).symlink_to(program(f"{name}.openmpi"))


def run(walk, folder):
    """What each step prints. One shell runs them all, so that `cd`, `export` and `$?` work."""
    report_status = f"status=$?; printf '{_END_OF_STEP}%s{_END_OF_STEP}' $status; (exit $status)"
    script = "".join(f"{step.command}\n{report_status}\n" for step in walk.steps)
    path = os.pathsep.join([str(folder / ".bin"), str(SCRIPTS), os.environ["PATH"]])
    done = subprocess.run(
        ["timeout", "300", "bash", "-c", script],
        cwd=folder,
        env={**os.environ, **_ENVIRONMENT, "PATH": path},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    parts = _FIRST_RUN.sub("", done.stdout.replace(_END_OF_STEP, f"\n{_END_OF_STEP}\n")).split(_END_OF_STEP)
    outputs = [part.strip("\n").replace(f"{folder}/", "") for part in parts[:-1:2]]
    assert len(outputs) == len(walk.steps), f"the walk did not reach its end:\n{done.stdout}"
    following = [step.command for step in walk.steps[1:]] + [""]
    for step, output, status, next_command in zip(walk.steps, outputs, parts[1::2], following, strict=True):
        assert int(status) == 0 or next_command == "echo $?", f"{step.command} failed:\n{output}"
    return outputs


def _words(text, varies):
    text = re.sub("─+", "─", " ".join(text.split()))
    return _UNIT.sub("unit", _NUMBER.sub("#", text)) if varies else text


def holds(shown, printed, varies, optional=()):
    """Whether the page shows what the command printed."""
    printed = _words(printed, varies)
    if not varies:
        patterns = [re.escape(_words(piece, varies)) for piece in shown.split(GAP)]
        return re.fullmatch(".*".join(patterns), printed) is not None
    phrases = [phrase for phrase in _END_OF_PHRASE.split(shown) if phrase.strip()]
    required = [phrase for phrase in phrases if not any(text in phrase for text in optional)]
    return all(re.search(rf"(?<!\w){re.escape(_words(phrase, varies))}(?!\w)", printed) for phrase in required)


def _is_row(line):
    return "  " in line or "──" in line


def _sentences(printed):
    """Each ends in the blank or the line end that follows it. A table's row counts as one."""
    sentences = []
    for line in printed.splitlines():
        *leading, last = [line] if _is_row(line) else re.split(r"(?<=\.)(?<!^\d\.) ", line)
        sentences += [*(f"{sentence} " for sentence in leading), f"{last}\n"]
    return sentences


def _likeness(shown, sentences):
    """Dice's coefficient of their words."""
    old = Counter(_words(shown, varies=True).split())
    new = Counter(_words("".join(sentences), varies=True).split())
    return (old & new).total() / (old.total() + new.total())


def _wrapped(text):
    lines = []
    for line in text.splitlines():
        if len(line) <= WIDTH or _is_row(line):
            lines.append(line.rstrip())
        else:
            lines += textwrap.wrap(line, WIDTH, break_long_words=False, break_on_hyphens=False)
    return "".join(f"{line}\n" for line in lines)


def rewritten(shown, printed):
    """Each passage between the page's gaps becomes the whole sentences that are most like it."""
    if GAP not in shown:
        return _wrapped(printed)
    sentences = _sentences(printed)
    passages = shown.split(GAP)
    text = ""
    position = 0
    for index, passage in enumerate(passages):
        if not passage.strip() or position == len(sentences):
            continue
        starts = [0] if index == 0 else range(position, len(sentences))
        spans = [(start, end) for start in starts for end in range(start + 1, len(sentences) + 1)]
        if index == len(passages) - 1:
            spans = [(start, len(sentences)) for start in starts]
        start, end = max(spans, key=lambda span: _likeness(passage, sentences[slice(*span)]))
        if start > position:
            text += f"{GAP}\n"
        text += _wrapped("".join(sentences[start:end]))
        position = end
    if position < len(sentences):
        text += f"{GAP}\n"
    return text


def stale(text, folder):
    """Run a page's walks. Gives each step whose shown output does not hold, with what it printed."""
    furnish(folder, text)
    found = []
    for walk in walks(text):
        for step, printed in zip(walk.steps, run(walk, folder), strict=True):
            is_unwritten = printed and not step.shown
            if is_unwritten or not holds(step.shown, printed, walk.varies, walk.optional):
                found.append((step, printed))
    return found


def rewrite(page):
    text = page.read_text()
    with tempfile.TemporaryDirectory() as folder:
        found = stale(text, Path(folder))
    for step, printed in reversed(found):
        text = text[: step.start] + rewritten(step.shown, printed) + text[step.start + len(step.shown) :]
        print(f"{page.name}: rewrote the output of {step.command}")
    page.write_text(text)


if __name__ == "__main__":
    for name in sys.argv[1:] or PAGES:
        rewrite(PAGES[Path(name).stem])
