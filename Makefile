# Needs python3 with pip, and make. Where uv is missing, it is fetched into .tools.
UV := $(or $(shell command -v uv),.tools/bin/uv)
RUN = $(UV) run --frozen
C_FILES = $(shell find src tests examples benchmarks -name '*.[ch]' -o -name '*.cpp')

.PHONY: demo test lint bench fuzz

demo: $(UV)
	$(RUN) hpcsift demo

test: $(UV)
	$(RUN) --group test pytest -n auto --maxprocesses 4

lint: $(UV)
	$(RUN) --group lint ruff check .
	$(RUN) --group lint ruff format --check .
	$(RUN) --group lint mypy --strict src
	$(RUN) --group lint lint-imports
	clang-format --dry-run --Werror $(C_FILES)

# One part alone: make bench ONLY=power
bench: $(UV)
	$(RUN) --group bench python -m benchmarks $(ONLY)

# Five minutes each: the readers, whole analyses with bounds checks, and the decoder of `compress run`.
fuzz: $(UV)
	$(RUN) --group fuzz python -m tests.fuzz.parsers .fuzz
	$(RUN) --group fuzz python -m tests.fuzz.parsers .fuzz --compiled
	$(RUN) --group fuzz python -m tests.fuzz.decoder .fuzz

.tools/bin/uv:
	python3 -m pip install --quiet --disable-pip-version-check --target .tools uv
