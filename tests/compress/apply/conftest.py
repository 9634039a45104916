import functools

import pytest

from tests.compress.apply.trials import MPIS, Trials


@pytest.fixture(scope="session")
def trials_for(tmp_path_factory):
    """Takes a key of MPIS. The layer is exported once for each MPI, since that starts faster than the command."""

    @functools.cache
    def prepare(name):
        trials = Trials(MPIS[name], tmp_path_factory.mktemp(name))
        trials.export()
        return trials

    return prepare


@pytest.fixture(params=MPIS)
def trials(request, trials_for):
    """Each MPI in turn."""
    return trials_for(request.param)
