"""Opening a page in Chromium, with a note of all that it asks for and complains of."""

from contextlib import contextmanager
from typing import Any, NamedTuple

from playwright.sync_api import sync_playwright

from tests.rigs.programs import program


class Visit(NamedTuple):
    page: Any
    requests: list[str]
    errors: list[str]


@contextmanager
def chromium():
    path = program("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)

        def visit(file):
            seen = Visit(browser.new_page(offline=True), [], [])
            own = (file.as_uri(), "data:")
            seen.page.on("request", lambda request: request.url.startswith(own) or seen.requests.append(request.url))
            seen.page.on("console", lambda message: message.type == "error" and seen.errors.append(message.text))
            seen.page.on("pageerror", lambda error: seen.errors.append(str(error)))
            seen.page.goto(file.as_uri())
            return seen

        yield visit
        browser.close()
