"""A page that needs no network, draws the cluster as it is edited, and saves the model's file."""

from collections.abc import Mapping

import jinja2

from hpcsift.compress.cluster.keys import EXAMPLES, KEYS, Key, Value
from hpcsift.compress.cluster.presets import PRESETS
from hpcsift.compress.cluster.values import AMBIGUOUS_RATIO, completed
from hpcsift.compress.cluster.writing import leads

_TITLE = "hpcsift compress model"


def form_page(values: Mapping[str, Value]) -> str:
    loaders = [jinja2.PackageLoader("hpcsift.compress.cluster"), jinja2.PackageLoader("hpcsift.report")]
    templates = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    sections: dict[str, list[Key]] = {}
    keys_with_examples = []
    for key in KEYS:
        section, _, _ = key.name.partition(".")
        sections.setdefault(section, []).append(key)
        # A value needs its quotes in the file, and not in a field of the form.
        example = EXAMPLES[key.kind].replace('"', "")
        keys_with_examples.append({**key._asdict(), "example": example})
    # What the page's script needs to check the values and to write the file.
    facts = {
        "keys": keys_with_examples,
        "ambiguous_ratio": AMBIGUOUS_RATIO,
        "values": values,
        "leads": list(leads().items()),
        "presets": {name: completed({"name": name, **preset.values}) for name, preset in PRESETS.items()},
    }
    return templates.get_template("form.html").render(title=_TITLE, sections=sections, presets=PRESETS, facts=facts)


def is_form(text: str) -> bool:
    return f"<title>{_TITLE}</title>" in text
