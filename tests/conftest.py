import pytest

from guest import booted_guest, guest  # noqa: F401 (fixtures)
from harness import Sandbox
from hosts import Hosts


@pytest.fixture
def box(tmp_path):
    """A folder to run things in. Whatever is still running at the end is killed."""
    sandbox = Sandbox(tmp_path)
    yield sandbox
    sandbox.close()


@pytest.fixture
def hosts(box):
    """Two hosts that a job can span; see hosts.py."""
    return Hosts(box)
