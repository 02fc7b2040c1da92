import pytest

from servers import MinIO, Swift


def keep(server):
    try:
        yield server.start()
    finally:
        server.stop()


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    """Shared by all tests: each takes containers of its own, and starts it again if it stops it."""
    yield from keep(MinIO(tmp_path_factory.mktemp("minio")))


@pytest.fixture(scope="session")
def swift(tmp_path_factory):
    """Shared, as `minio` is."""
    yield from keep(Swift(tmp_path_factory.mktemp("swift")))


@pytest.fixture(params=["minio", "swift"])
def server(request):
    """Each of them in turn, running, whatever the last test did to it."""
    return request.getfixturevalue(request.param).start()
