"""Coverage-guided fuzzing of every parser, with atheris: `python -m tests.fuzz.parsers FOLDER [libFuzzer's flags]`.

The readers run with their kernels as Python, so that coverage leads into those too. With --compiled, each input goes
through its whole analysis, with bounds checks. An input is the name of a sample and of one of its files, on a line, and
then that file's content. FOLDER keeps the corpus, and an input for each place where something other than an
hpcsift.Error was raised. Give such a file after FOLDER to run it again.
"""

import argparse
import os
import random
import re
import sys
import tempfile
import traceback
import warnings
from pathlib import Path

import atheris

MOST_BYTES = 16_384
# libFuzzer would run for ever. These are overridden by later flags.
DEFAULTS = ("-max_total_time=300", f"-max_len={MOST_BYTES}", "-timeout=400", "-rss_limit_mb=4000", "-len_control=0")


def with_kernels():
    """The modules that must stay as they are to be compiled: numba cannot compile atheris' probes."""
    source = Path(__file__).parents[2] / "src"
    for path in source.rglob("*.py"):
        if re.search(r"(?m)^@(kernel|inlined)$", path.read_text()):
            yield ".".join(path.relative_to(source).with_suffix("").parts)


def load(compiled, folder):
    """What to do with each sample. Numba reads its settings on import, and kernels with other intrinsics keep apart."""
    os.environ |= {"NUMBA_BOUNDSCHECK": "1", "NUMBA_DISABLE_JIT": str(int(not compiled)), "POLARS_MAX_THREADS": "1"}
    os.environ["HPCSIFT_CACHE"] = str(folder / "kernels")
    from hpcsift.core.compute import kernel, libraries
    from tests.fuzz import checked_bits

    libraries.prepare(1)
    checked_bits.install()
    if compiled:
        kernel.retire_stand_ins()
    with atheris.instrument_imports(include=["hpcsift"], exclude=list(with_kernels()) if compiled else []):
        import hpcsift
        from hpcsift.compress.benchmark import metrics
        from hpcsift.compress.cluster.reading import read_cluster
        from hpcsift.numa.readers import topology_files
        from tests.untidy.samples import INPUTS

        readers = {
            "numa/topology": topology_files.read,
            "compress/model": read_cluster,
            "compress/metrics": metrics.read,
            "threads/": lambda path, read=hpcsift.threads.read: read(path, workers=1),
            "job/recording$": hpcsift.job.read,
            "pick/": hpcsift.pick.read,
            "power/": hpcsift.power.read,
            "numa/(?!plan)": hpcsift.numa.read,
            "compress/(np|recording)": hpcsift.compress.read,
        }

    # Libraries parse these three.
    ours = {name: sample for name, sample in INPUTS.items() if not re.search("otf2|parquet|raw", name)}
    return {
        name: (
            sample.files(),
            next((read for kind, read in readers.items() if re.match(kind, name) and not compiled), sample.use),
        )
        for name, sample in ours.items()
    }


def mutate(data, most, seed):
    from tests.untidy.damage import WAYS

    heading, _, content = data.partition(b"\n")
    rng, room = random.Random(seed), max(1, most - len(heading) - 1)
    if content and rng.random() < 0.4:
        return heading + b"\n" + rng.choice(WAYS)(content, rng)[:room]
    return heading + b"\n" + atheris.Mutate(content[:room], min(room, len(content) + 64))


def tester(targets, findings, keep_going):
    import hpcsift
    from tests.untidy.samples import lay_out

    def test(data):
        heading, _, content = data.partition(b"\n")
        name, _, file = heading.decode(errors="replace").partition(":")
        if name not in targets or file not in targets[name][0]:
            return
        files, use = targets[name]
        with tempfile.TemporaryDirectory() as folder:
            try:
                use(lay_out(files | {file: content}, Path(folder)))
            except hpcsift.Error:
                pass
            except BaseException as error:
                place = [frame for frame in traceback.extract_tb(error.__traceback__) if "hpcsift" in frame.filename]
                kept = findings / "-".join([type(error).__name__, *(f"{one.name}{one.lineno}" for one in place[-1:])])
                if not keep_going or isinstance(error, KeyboardInterrupt):
                    raise
                if not kept.exists():
                    kept.write_bytes(data)
                    print(f"FINDING in {name}, kept as {kept}: {error!r:.200}", file=sys.stderr)

    return test


def main():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--compiled", action="store_true")
    parser.add_argument(
        "--keep-going", action="store_true", help="note each finding, where the first would end the run"
    )
    parser.add_argument("--only", default="", help="a regular expression for the samples' names")
    options, others = parser.parse_known_args()
    corpus, findings = options.folder / "corpus", options.folder / "findings"
    for folder in (corpus, findings):
        folder.mkdir(parents=True, exist_ok=True)
    targets = {
        name: own for name, own in load(options.compiled, options.folder).items() if re.search(options.only, name)
    }
    for name, (files, _) in targets.items():
        for file, content in files.items():
            (corpus / re.sub(r"\W", "_", f"{name} {file}")).write_bytes(f"{name}:{file}\n".encode() + content)
    # Words wrap around on purpose in kernels, which numpy remarks on when they run as Python.
    warnings.simplefilter("error" if options.compiled else "ignore", RuntimeWarning)
    inputs = [] if any(not word.startswith("-") for word in others) else [str(corpus)]
    arguments = [sys.argv[0], *DEFAULTS, f"-artifact_prefix={findings}/", *others, *inputs]
    atheris.Setup(arguments, tester(targets, findings, options.keep_going), custom_mutator=mutate)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
