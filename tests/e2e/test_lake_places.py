"""The lake's suite on the hub's disk and in another directory. `make interop` has real stores."""

import pytest

from hub import ANY_PORTS, wait_until, weir
from lake_suite import AnyLake, LakeInStore, closing_hubs, declare, everything, fill, refusal
from places import Disk, Mount


class TestDisk(AnyLake):
    @pytest.fixture
    def place(self, tmp_path):
        yield from closing_hubs(Disk(tmp_path))


class TestMount(LakeInStore):
    @pytest.fixture
    def place(self, tmp_path):
        yield from closing_hubs(Mount(tmp_path))

    def test_a_lake_that_has_been_copied_is_followed_and_an_empty_place_is_not(self, place):
        hub = place.start_hub()
        declare(hub)
        fill(hub, 2)
        before = everything(hub)
        hub.stop()
        (place.directory / "empty").mkdir()
        assert "is not there" in refusal(hub, "--lake", f"file://{place.directory}/empty")
        url = place.copy()
        with place.outage():
            assert everything(hub.start("--lake", url)) == before

    def test_a_hub_with_data_of_its_own_takes_no_lake_over(self, place):
        place.start_hub().stop()
        assert "another hub's lake" in refusal(place.new_hub().start().stop(), *place.flags())

    def test_a_lost_file_is_reported_and_holds_up_nothing_else(self, place):
        hub = place.start_hub()
        declare(hub)
        fill(hub, 2)
        first = min(place.parquet_files("s"))
        (place.root / "s" / first).write_bytes(b"cut short")
        fill(hub.restart(), 1, start=2)
        assert f"{first} is listed, but" in hub.output
        assert hub.query("FROM s").status == 503
        assert hub.value("SELECT count(*) FROM s WHERE v > 0") == 6

    def test_a_rebuild_finishes_a_delta_log_that_was_cut_off(self, place):
        hub = place.start_hub()
        declare(hub)
        fill(hub, 3)
        hub.kill()
        (place.root / place.keys("s/_delta_log/")[-1]).unlink()
        assert place.select("s", "count(*)") == [6]
        place.start_hub().flush()
        assert place.select("s", "count(*)") == [9]

    def test_a_rebuild_that_fails_can_be_tried_again(self, place):
        hub = place.start_hub()
        declare(hub)
        fill(hub, 2)
        before = everything(hub)
        hub.stop()
        [key] = [key for key in place.keys("_weir/tables/") if key.endswith("head.ndjson")]
        head = place.read(key)
        place.write(key, head[:-20])
        new = place.new_hub()
        assert 'the table "s": it is damaged' in refusal(new, *place.flags())
        place.write(key, head)
        assert everything(new.start(*place.flags())) == before

    def test_a_stop_does_not_wait_for_it_and_stores_no_reading_twice(self, place):
        hub = place.start_hub()
        hub.declare("s", topic="s/{device}", fields={"v": "int"})
        for v in range(2):
            hub.publish("s/a", {"ts": 1_767_225_600 + v, "v": v})
            hub.flush()
        with place.outage():
            hub.publish("s/a", {"ts": 1_767_225_600, "v": 0}, {"v": 7})
            process, hub.process = hub.process, None
            process.terminate()
            assert process.wait(60) == 1
            assert "the next start will finish" in hub.output
            hub.start(*hub.flags).publish("s/a", {"v": 8})
        wait_until(lambda: "into their tables again" in hub.output)
        assert hub.value("SELECT list(v ORDER BY v) FROM s") == [0, 1, 7, 8]


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--lake", "ftp://host/lake"], "s3://"),
        (["--lake-cache", "1GB"], "it needs --lake"),
        (["--lake-per-stream"], "it needs --lake"),
    ],
)
def test_wrong_flags_are_refused(tmp_path, flags, complaint):
    assert complaint in weir("serve", "--data", tmp_path, *ANY_PORTS, *flags, status=2).stderr
