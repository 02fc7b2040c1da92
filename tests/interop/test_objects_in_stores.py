"""Objects on MinIO and on Swift."""

import pytest

from lake_suite import closing_hubs
from object_suite import ObjectsInStore
from places import Container


class TestServer(ObjectsInStore):
    @pytest.fixture
    def place(self, tmp_path, server):
        yield from closing_hubs(Container(tmp_path, server))
