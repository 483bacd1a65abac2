import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def transport_data():
    """The folder of public data sets, which are not ours to ship."""
    folder = os.environ.get("LONGGRAIN_DATA")
    if not folder:
        pytest.skip("LONGGRAIN_DATA does not name the folder of public data sets")
    return Path(folder, "transport")
