"""Where compressing starts to pay. The prediction, the simulator, `Comm` and `compress run` must agree on these."""

# A shorter message goes raw: latency rules, and at 1 Gb/s it travels in less time than Python needs to code it.
SMALLEST_BYTES = 4096
# A codec pays if it is faster by this factor. Less is within the noise of its timing.
PAYS = 1.02
# A smaller gain of all transfers, or of a whole run, is not worth changing a program for.
WORTH_IT = 1.05
