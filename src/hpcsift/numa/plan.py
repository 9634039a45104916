"""`plan.json`: the rules of a result, with what they assume about the machine and the threads."""

from dataclasses import dataclass, field

import msgspec

from hpcsift.core.errors import InputError
from hpcsift.core.files.opening import PathLike
from hpcsift.core.files.versions import read_versioned

FORMAT, VERSION, NAME = "hpcsift.numa.plan", 1, "plan.json"
ALONG = ("offset", "position", "cycle")
BINDINGS = ("close", "spread")
MAX_THREADS = 4096
MAX_NODES = 1024
MAX_RULES = 1024


@dataclass(frozen=True)
class Rule:
    """From `start` to `end` along a coordinate, a site's pages go in equal blocks to `nodes`."""

    text: str
    site: str
    along: str  # offset (in each allocation), position (through all of the site's) or cycle (in each period)
    start: float
    end: float
    nodes: tuple[int, ...]
    period_bytes: int | None
    pages: int
    gain: int  # events that become local
    gain_share: float
    bindable: bool  # false where the allocations are smaller than a page, so that only the source can follow the rule
    interleaved: bool = False  # the pages take the nodes in turn, and not in blocks


@dataclass(frozen=True, kw_only=True)
class Plan:
    """Nodes count from 0 through the machine's nodes that have processors, in the order of their ids."""

    format: str = FORMAT
    format_version: int = VERSION
    verdict: str
    nodes: int
    threads: int
    binding: str
    page_size_bytes: int
    rules: tuple[Rule, ...]
    # How many allocations each ruled site made, which is what `position` runs through.
    allocations: dict[str, int] = field(default_factory=dict)

    def to_json(self) -> str:
        return msgspec.json.format(msgspec.json.encode(self), indent=2).decode() + "\n"


def read_plan(source: PathLike) -> Plan:
    """From the file, or from the folder of its result. People may edit it, so every value is checked."""
    plan, path = read_versioned(source, NAME, FORMAT, VERSION, Plan)
    checks = {
        f"nodes must be from 1 to {MAX_NODES:,}": 1 <= plan.nodes <= MAX_NODES,
        f"threads must be from 1 to {MAX_THREADS:,}": 1 <= plan.threads <= MAX_THREADS,
        f"binding must be {' or '.join(BINDINGS)}": plan.binding in BINDINGS,
        f"there may be at most {MAX_RULES:,} rules": len(plan.rules) <= MAX_RULES,
        "every count in allocations must be from 1": all(0 < count < 2**63 for count in plan.allocations.values()),
    }
    for number, rule in enumerate(plan.rules[:MAX_RULES], 1):
        checks |= {f"rule {number}: {need}": met for need, met in _needs(rule, plan).items()}
    if problem := next((need for need, met in checks.items() if not met), None):
        raise InputError(f"{problem}.", path)
    return plan


def _needs(rule: Rule, plan: Plan) -> dict[str, bool]:
    has_period = rule.period_bytes is not None and 0 < rule.period_bytes < 2**63
    return {
        f"along must be one of {', '.join(ALONG)}": rule.along in ALONG,
        "start and end must rise from 0 to at most 1": 0 <= rule.start < rule.end <= 1,
        f"nodes must list nodes from 0 to {plan.nodes - 1}": 0 < len(rule.nodes) <= MAX_NODES
        and all(0 <= node < plan.nodes for node in rule.nodes),
        "a cycle, and nothing else, needs a positive period_bytes": (
            has_period if rule.along == "cycle" else rule.period_bytes is None
        ),
        "a position needs its site in allocations": rule.along != "position" or rule.site in plan.allocations,
    }
