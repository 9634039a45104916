from pathlib import Path

import pytest

from tests.rigs.native import build


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    source = Path(__file__).parent / "programs" / "scenes.c"
    return build(source, tmp_path_factory.mktemp("a folder") / "the scenes", "-Wno-use-after-free", hooks=True)
