# SPDX-License-Identifier: MIT
import tempfile
from pathlib import Path

import pytest
from mock_host import MockDaemon


@pytest.fixture(scope="module")
def sockets():
    """A directory with a short path, in which no system daemon listens either."""
    with tempfile.TemporaryDirectory() as directory, pytest.MonkeyPatch.context() as patch:
        patch.setenv("VGPU_RUNTIME_DIR", directory)
        patch.delenv("VGPU_SOCKET", raising=False)
        yield Path(directory)


@pytest.fixture
def host(sockets):
    daemon = MockDaemon(sockets / "mock,1.sock")
    yield daemon
    daemon.stop()
