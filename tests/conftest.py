import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def field_data():
    """Public tool outputs and sysfs trees. They belong to other people, so they are kept outside the project."""
    folder = os.environ.get("LINKUP_FIELD_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("LINKUP_FIELD_DATA names no folder of field data")
    return Path(folder)
