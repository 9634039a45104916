import pytest

from tests.rigs.browser import chromium


@pytest.fixture(scope="module")
def visit():
    with chromium() as opener:
        yield opener
