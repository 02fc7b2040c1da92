"""A real Mosquitto, to compare with and to bridge from."""

import getpass
import socket
import subprocess


class Mosquitto:
    """Clients can take it for a hub."""

    def __init__(self, directory, settings):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.ports = {"mqtt": port}
        self.mqtt_port = port
        (directory / "conf").write_text(
            f"user {getpass.getuser()}\nlistener {port} 127.0.0.1\n{settings}\n"
        )
        self.process = subprocess.Popen(
            ["mosquitto", "-c", "conf"], cwd=directory, stderr=subprocess.PIPE, text=True
        )

    def __enter__(self):
        assert any("running" in line for line in self.process.stderr)
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()
