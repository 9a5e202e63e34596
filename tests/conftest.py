import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data_folder():
    """The folder of real data sets, which are not part of the project."""
    if not os.environ.get("SSAE_TEST_DATA"):
        pytest.skip("SSAE_TEST_DATA is not set")
    return Path(os.environ["SSAE_TEST_DATA"])
