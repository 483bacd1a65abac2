import contextlib
import os

import pytest

from testbed import Cluster, why_no_cluster


@pytest.fixture
def make_cluster():
    """Takes the arguments of `Cluster`. What it makes is removed when the test ends."""
    if reason := why_no_cluster():
        if os.environ.get("LONGGRAIN_REQUIRE_CLUSTER"):
            pytest.fail(f"LONGGRAIN_REQUIRE_CLUSTER is set, but: {reason}")
        pytest.skip(reason)
    with contextlib.ExitStack() as clusters:
        yield lambda *args, **options: clusters.enter_context(Cluster(*args, **options))
