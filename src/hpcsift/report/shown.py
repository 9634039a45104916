"""The part of a result that needs its Report: figures, the page, and saving the two with the data."""

import html
import importlib
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING

from hpcsift.core.compute import progress
from hpcsift.core.errors import Error, InputError, check_choice, reason_of
from hpcsift.core.files.opening import PathLike
from hpcsift.core.files.output import check_destination, replacing
from hpcsift.core.result import Result
from hpcsift.core.storage import write_result
from hpcsift.core.words import shorten
from hpcsift.report.model import Link, Report

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FIGURE_KINDS = ("svg", "png", "pdf")
# What to call the page that leads to those being written, and its address from theirs.
_above: ContextVar[tuple[str, str] | None] = ContextVar("above", default=None)


class ShownResult(Result):
    """A result with a view. Matplotlib and jinja2 are imported only when something is drawn."""

    def report(self) -> Report:
        """What there is to show, built from this result alone."""
        # Every result.py has a view.py beside it. The view knows the result, and the result does not know the view.
        owner = next(kind for kind in type(self).__mro__ if "format" in vars(kind))
        package = owner.__module__.rpartition(".")[0]
        report: Report = importlib.import_module(f"{package}.view").report(self)
        return report

    def figures(self) -> dict[str, "Figure"]:
        """Each figure of the page, by name."""
        from hpcsift.report import drawing

        with self._doubting():
            report = self.report()
            return {plot.name: drawing.finished(plot, drawing.width_of(report)) for plot in report.plots}

    def page(self) -> str:
        """The text of `report.html`, without its links to the files around it."""
        from hpcsift.report import drawing, page

        with self._doubting():
            report = self.report()
            svgs = {plot.name: drawing.svg(plot, drawing.width_of(report)) for plot in report.plots}
            return page.page(self, report, svgs, page.Surroundings())

    def save(self, folder: PathLike, figures: str = "svg") -> Path:
        """Write the result with its tables, figures and page, all or nothing.

        Args:
            folder: A new or empty folder, or one that holds an earlier result of the same kind, which is replaced.
            figures: The kind of the files in `figures/`: "svg", "png" or "pdf".

        Returns:
            The path of the page.
        """
        check_choice("--figures", figures, FIGURE_KINDS)
        with self._staging(Path(folder)) as staging, self._doubting():
            self.write(staging, figures)
        return Path(folder) / "report.html"

    def _staging(self, folder: Path) -> AbstractContextManager[Path]:
        check_destination(folder, self.format, self.provenance.inputs)
        return replacing(folder, self.format)

    def write(self, folder: Path, figures: str) -> dict[str, bytes]:
        """Fill a folder as `save` does, but with no check of it and not all or nothing.

        Args:
            folder: An empty folder that exists.
            figures: The kind of the files in `figures/`: "svg", "png" or "pdf".

        Returns:
            Each figure of the page as SVG, by name.
        """
        from hpcsift.report import drawing, page

        report = self.report()
        write_result(self, folder)
        (folder / "figures").mkdir()
        svgs: dict[str, bytes] = {}
        with progress.task("Drawing", len(report.plots)) as reach:
            for plot in report.plots:
                figure = drawing.draw(plot, drawing.width_of(report))
                svgs[plot.name] = drawing.render(figure, plot.name, "svg")
                image = svgs[plot.name] if figures == "svg" else drawing.render(figure, plot.name, figures)
                (folder / "figures" / f"{plot.name}.{figures}").write_bytes(image)
                reach(len(svgs))
        with below("The job's page", "report.html"):
            links = [_write_companion(get, folder / name, figures) for name, get in self._companions().items()]
        tables = sorted(path.name for path in (folder / "tables").iterdir())
        text = page.page(self, report, svgs, page.Surroundings(_above.get(), tables, links))
        (folder / "report.html").write_text(text, encoding="utf-8")
        return svgs

    def _companions(self) -> Mapping[str, Callable[[], "ShownResult"]]:
        """What gives each result that is saved within this one's folder, by the name of its own."""
        return {}

    def _note_loaded(self, folder: Path) -> None:
        super()._note_loaded(folder)
        with self._doubting():
            self.report()

    @contextmanager
    def _doubting(self) -> Iterator[None]:
        """Each part of a loaded result has its type, but only showing it tells whether the parts fit together."""
        try:
            yield
        except (Error, OSError, MemoryError):
            raise
        except Exception as error:
            if self._loaded_from is None:
                raise
            cause = shorten(f"{type(error).__name__}: {error}", 160)
            message = f"the result cannot be shown, as when it was damaged or edited ({cause}). Run the analysis again."
            raise InputError(message, self._loaded_from) from error

    def _repr_html_(self) -> str:
        """In a notebook the page stands in a frame, where its styles and the notebook's cannot meet."""
        frame = 'sandbox="allow-scripts" style="width:100%;height:720px;border:0"'
        return f'<iframe {frame} srcdoc="{html.escape(self.page())}"></iframe>'


@contextmanager
def below(title: str, file: str) -> Iterator[None]:
    """Each page that is written meanwhile links to `file`, in the folder above its own."""
    token = _above.set((title, f"../{file}"))
    try:
        yield
    finally:
        _above.reset(token)


def _write_companion(get: Callable[[], ShownResult], folder: Path, figures: str) -> Link:
    """Whatever goes wrong here costs one link, and not the answer."""
    try:
        companion = get()
        folder.mkdir()
        companion.write(folder, figures)
    except Exception as error:
        shutil.rmtree(folder, ignore_errors=True)
        return Link(folder.name, problem=reason_of(error))
    return Link(folder.name, companion.report().question, companion.summary)
