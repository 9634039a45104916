"""Passing a public function's options on, and recording them, without naming each one again."""

import functools
import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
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
        already_given = inspect.signature(function).bind_partial(*arguments).arguments
        return function(*arguments, **(self._taken_by(function, already_given) | replaced))

    def bind(self, function: Callable[..., Returned]) -> Callable[..., Returned]:
        """The function with its keywords filled in. It holds no others, so it can be sent to a cluster's workers."""
        return functools.partial(function, **self._taken_by(function, ()))

    def _taken_by(self, function: Callable[..., object], already_given: Collection[str]) -> dict[str, object]:
        taken: dict[str, object] = {}
        for name, parameter in inspect.signature(function).parameters.items():
            if name not in self._values or name in already_given:
                continue
            if self._values[name] is not None or parameter.default is parameter.empty:
                taken[name] = self._values[name]
        return taken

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


def as_texts(texts: Sequence[str]) -> Sequence[str]:
    """A keyword whose flag may repeat also takes a single text, without a list around it."""
    return [texts] if isinstance(texts, str) else texts


def _is_default(value: object, default: object) -> bool:
    # Comparing an array with its default would give an array.
    return isinstance(value, str | int | float | None) and value == default
