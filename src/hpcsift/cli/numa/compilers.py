"""`hpcsift numa cc|c++|fortran ARGUMENTS...`."""

from typing import Annotated

from cyclopts import App, Parameter

_LANGUAGES = {"cc": "C", "c++": "C++", "fortran": "Fortran"}


def _compiler(verb: str, language: str) -> App:
    def compile_with_hooks(*arguments: Annotated[str, Parameter(allow_leading_hyphen=True)]) -> int:
        from hpcsift.numa.record.compiling import run_compiler

        return run_compiler(verb, arguments)

    # Every argument is the compiler's, --help and --version too: build systems ask for those.
    return App(
        name=verb,
        help=f"The {language} compiler, making a program that `numa record` can record.",
        default_command=compile_with_hooks,
        help_flags=(),
        version_flags=(),
    )


COMPILERS = [_compiler(verb, language) for verb, language in _LANGUAGES.items()]
