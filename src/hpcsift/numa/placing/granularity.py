"""What is placed as one: the whole data set, each page, or each address."""

from hpcsift.numa.placing.demand import Demand
from hpcsift.numa.plan import Rule

GRANULARITIES = ("dataset", "page", "address")
# The site of a rule for the whole data set.
EVERYTHING = "*"


def dataset_rules(demand: Demand) -> tuple[Rule, ...]:
    """One rule that puts all pages on the node with the most events, or none if leaving them is as good."""
    events_by_node = demand.counts.sum(axis=0)
    node = int(events_by_node.argmax())
    local_before = demand.local(demand.unplaced).sum()
    gain = int(events_by_node[node] - local_before)
    if gain <= 0:
        return ()
    rule = Rule(
        text=f"everything on node {demand.machine.ids[node]}",
        site=EVERYTHING,
        along="offset",
        start=0.0,
        end=1.0,
        nodes=(node,),
        period_bytes=None,
        pages=len(demand.pages),
        gain=gain,
        gain_share=gain / demand.total,
        bindable=True,
    )
    return (rule,)
