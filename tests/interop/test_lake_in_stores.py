"""The lake's one suite, on the hub's disk, on MinIO and on Swift."""

import pytest

from lake_suite import START, AnyLake, LakeInStore, closing_hubs, refusal
from places import Container, Disk
from traces import files_with


class TestDisk(AnyLake):
    @pytest.fixture
    def place(self, tmp_path):
        yield from closing_hubs(Disk(tmp_path))


class TestServer(LakeInStore):
    @pytest.fixture
    def place(self, tmp_path, server):
        yield from closing_hubs(Container(tmp_path, server))

    def test_a_file_has_its_bounds_as_metadata(self, place):
        hub = place.start_hub()
        readings = [{"ts": START, "temp": -1.5, "mode": "eco"}, {"ts": START + 60, "temp": 21}]
        hub.post("s", readings, device="a")
        hub.flush()
        [name] = place.parquet_files("s")
        expected = {
            "rows": "2",
            "min-ts": "2026-01-01T00:00:00Z",
            "max-ts": "2026-01-01T00:01:00Z",
            "min-device": "a",
            "min-temp": "-1.5",
            "max-temp": "21",
            "max-mode": "eco",
        }
        assert expected.items() <= place.metadata(f"s/{name}").items()

    def test_a_file_with_more_bounds_than_fit_is_stored(self, place):
        hub = place.start_hub()
        hub.post("s", {f"größe_{n}": "ü\r\n" * 40 for n in range(200)})
        hub.flush()
        assert place.select("s", "count(*)") == [1]

    def test_a_wrong_secret_is_named_but_not_shown(self, place):
        hub = place.new_hub()
        wrong = {"AWS_SECRET_ACCESS_KEY": "not-the-secret", "ST_KEY": "not-the-secret"}
        hub.environment = place.environment | wrong
        complaint = refusal(hub, *place.flags())
        assert any(name in complaint for name in wrong)
        assert "not-the-secret" not in complaint

    def test_no_secret_is_shown_or_stored(self, place):
        hub = place.start_hub()
        hub.post("s", {"v": 1})
        with place.outage():
            shown = hub.request("POST", "/v1/flush").detail
        shown += hub.succeed("GET", "/metrics").body.decode() + hub.stop().output
        assert place.server.secret not in shown
        assert files_with(hub, place.server.secret) == place.keys_with(place.server.secret) == set()
