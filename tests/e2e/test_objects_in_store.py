"""Objects with the lake in another directory. `make interop` has real stores."""

import pytest

from lake_suite import closing_hubs
from object_suite import ObjectsInStore
from places import Mount


class TestMount(ObjectsInStore):
    @pytest.fixture
    def place(self, tmp_path):
        yield from closing_hubs(Mount(tmp_path))
