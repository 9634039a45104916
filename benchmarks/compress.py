"""What the best codec for each array gains, beside always taking lz4."""

import numpy as np

import hpcsift
from benchmarks.timing import DATA
from hpcsift.compress import synthetic


def choice() -> None:
    arrays = sorted(DATA.glob("compress/*.npy")) or synthetic.messages(np.random.default_rng(0))
    for link in ("100Mb/s", "1Gb/s", "10Gb/s"):
        streams = hpcsift.compress.analyze(arrays, link=link).streams
        best = np.exp(np.log([stream.speedup for stream in streams]).mean())
        lz4 = np.exp(
            np.log([codec.speedup for stream in streams for codec in stream.codecs if codec.name == "lz4"]).mean()
        )
        print(
            f"Modelled speed-up at {link}, geometric mean of {len(streams)} arrays: {best:.2f}; always lz4: {lz4:.2f}"
        )


BENCHMARKS = (choice,)
