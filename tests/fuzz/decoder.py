"""Fuzzing of the decoder of `compress run`: `python -m tests.fuzz.decoder FOLDER [libFuzzer's flags]`.

It needs clang with its runtime libraries (Debian's libclang-rt-dev). FOLDER keeps the corpus and the findings.
"""

import itertools
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from hpcsift.compress.apply.settings import codec_libraries
from hpcsift.recording.building import built
from tests.compress.apply.coding.binding import BLOCK_BYTES, CODECS, LINKED, SOURCES, Coding
from tests.compress.apply.coding.examples import GUESSES, TYPES, example
from tests.rigs.programs import program

SANITIZERS = ("-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")
# libFuzzer would run for ever. Later flags override these.
DEFAULTS = ("-max_total_time=300", "-max_len=8192", "-print_final_stats=1")


def target(compiler, *flags):
    sources = [Path(__file__).with_suffix(".c"), *SOURCES]
    return built("decoder", sources, [program(compiler)], [*SANITIZERS, *flags, *LINKED])


def environment():
    return os.environ | {name: str(path) for name, path in codec_libraries().items()}


def valid_inputs(coding):
    """The target's references are zeros. A long message is mostly zeros too, so that its code is short."""
    for seed, (codec, type_name, (order, stride)) in enumerate(itertools.product(CODECS, TYPES, GUESSES)):
        message, prediction, _ = example(seed, type_name, 1000 + seed, order, stride)
        if seed % 8 == 0:
            message = np.concatenate([np.zeros(BLOCK_BYTES - 512, np.uint8), message])
        code = coding.encode(codec, message, prediction, [np.zeros_like(message)] * order)
        yield len(message).to_bytes(3, "little") + bytes([order]) + code


def main(folder, *flags):
    corpus = Path(folder, "decoder")
    corpus.mkdir(parents=True, exist_ok=True)
    for number, content in enumerate(valid_inputs(Coding())):
        (corpus / f"valid-{number}").write_bytes(content)
    command = [target("clang", "-fsanitize=fuzzer"), corpus, f"-artifact_prefix={corpus}-", *DEFAULTS, *flags]
    return subprocess.run(command, env=environment()).returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
