import os
import signal
from pathlib import Path

import pytest

from cuda_emulator import emulating, why_no_gpu


@pytest.fixture(scope="session", autouse=True)
def _ctrl_c_raises():
    """A shell starts its background jobs with SIGINT ignored."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.fixture(scope="session")
def transport_data():
    """The folder of public data sets, which are not ours to ship."""
    folder = os.environ.get("LONGGRAIN_DATA")
    if not folder:
        pytest.skip("LONGGRAIN_DATA does not name the folder of public data sets")
    return Path(folder, "transport")


@pytest.fixture
def emulator():
    """The emulator, which stands in for every GPU while the test runs."""
    if not os.environ.get("LONGGRAIN_EMULATOR"):
        pytest.skip("LONGGRAIN_EMULATOR does not name the emulator's library")
    with emulating(os.environ["LONGGRAIN_EMULATOR"]) as lent:
        yield lent


@pytest.fixture(scope="session")
def has_gpu():
    if why_no_gpu() is not None and os.environ.get("LONGGRAIN_REQUIRE_GPU"):
        pytest.fail(f"LONGGRAIN_REQUIRE_GPU is set, but {why_no_gpu()}")
    return why_no_gpu() is None


@pytest.fixture(scope="session")
def gpu(has_gpu):
    """For tests of other libraries' work on a GPU, which no emulator can stand in for."""
    if not has_gpu:
        pytest.skip(f"this needs a GPU, but {why_no_gpu()}")


@pytest.fixture
def cuda(request, has_gpu):
    """Makes "cuda" work. It gives None on a real GPU, and otherwise the emulator."""
    return None if has_gpu else request.getfixturevalue("emulator")
