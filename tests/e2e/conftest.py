import subprocess
from contextlib import ExitStack

import pytest

from authority import Authority
from doors import listen_flags
from hub import Hub, close
from linking import Hubs


@pytest.fixture
def new_hub(tmp_path):
    """A hub that has not been started. Its directory's name is awkward on purpose."""
    hub = Hub(tmp_path / "it's a [data]=dir*", tmp_path / "output")
    yield hub
    close(hub)


@pytest.fixture
def hub(new_hub):
    return new_hub.start()


@pytest.fixture
def hubs(tmp_path):
    """Starts hubs by name, for links."""
    made = Hubs(tmp_path)
    yield made
    with ExitStack() as stack:
        for hub in made.all:
            stack.enter_context(hub.holder)
            stack.callback(close, hub)


@pytest.fixture(scope="module")
def shared_hub(tmp_path_factory):
    """One for all of a file's tests, which must keep out of each other's streams."""
    directory = tmp_path_factory.mktemp("shared")
    hub = Hub(directory / "data", directory / "output").start("--flush", "1h")
    yield hub
    close(hub)


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="session")
def other_authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"), "Another authority")


@pytest.fixture(scope="module")
def secure_hub(tmp_path_factory, authority):
    """A shared hub with every door open."""
    directory = tmp_path_factory.mktemp("secure")
    hub = Hub(directory / "data", directory / "output")
    hub.tls = authority.context()
    flags = listen_flags("mqtts", "ws", "wss", "https") + authority.issue("hub").flags
    yield hub.start("--flush", "1h", *flags)
    close(hub)


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    command = ["mount", "-t", "tmpfs", "-o", "size=160m", "tmpfs", disk]
    if subprocess.run(command, capture_output=True).returncode != 0:
        pytest.skip("a small file system cannot be mounted without root")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)
