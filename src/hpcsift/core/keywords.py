"""Passing a public function's options on, and recording them, without naming each one again."""

import inspect
from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeVar

Returned = TypeVar("Returned")

# The number of workers changes no result, and the seed has a place of its own in the provenance.
_NEVER_RECORDED = ("workers", "seed")


class Keywords:
    """The keyword-only arguments of one call. Take them on the first line: `Keywords(analyze, locals())`."""

    def __init__(self, function: Callable[..., object], values: Mapping[str, Any]) -> None:
        self._defaults: dict[str, Any] = {}
        self._values: dict[str, Any] = {}
        for name, parameter in inspect.signature(function).parameters.items():
            if parameter.kind is parameter.KEYWORD_ONLY:
                self._defaults[name] = parameter.default
                self._values[name] = values[name]

    def call(self, function: Callable[..., Returned], /, *arguments: object, **replaced: object) -> Returned:
        """Call a function or a class with those of the keywords that it takes. For None, its own default applies."""
        signature = inspect.signature(function)
        already_given = signature.bind_partial(*arguments).arguments
        passed: dict[str, object] = {}
        for name, parameter in signature.parameters.items():
            if name not in self._values or name in already_given:
                continue
            if self._values[name] is not None or parameter.default is parameter.empty:
                passed[name] = self._values[name]
        return function(*arguments, **(passed | replaced))

    def recorded(self, always: Collection[str] = (), **replaced: object) -> dict[str, Any]:
        """The options for a result's provenance: those that differ from their default, and those in `always`.

        A keyword that may hold data, such as a second run, is `replaced` by the name of that data.
        """
        options: dict[str, Any] = {}
        for name, value in (self._values | replaced).items():
            if name in _NEVER_RECORDED:
                continue
            if name in always or not _is_default(value, self._defaults.get(name)):
                options[name] = value
        return options


def _is_default(value: object, default: object) -> bool:
    # Comparing an array with its default would give an array.
    return isinstance(value, str | int | float | None) and value == default
