import numpy as np

from hpcsift.pick import Tuner

x = np.random.default_rng(0).random(100_000)
tuner = Tuner({"python": lambda x: sum(x * x), "einsum": lambda x: np.einsum("i,i", x, x)})
for _ in range(1000):
    y = tuner(x)  # every call does the real work, once
print(tuner.winner, tuner.calls)
