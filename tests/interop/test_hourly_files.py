"""A month of hourly files, on the disk and in real stores: queries read only those they need."""

import shutil

import pytest

import hourly
from hub import Hub, close, wait_until
from lake_suite import closing_hubs
from places import Container


@pytest.fixture(scope="module")
def month(tmp_path_factory):
    """A data directory, as moving one into a store is quicker than 720 flushes to it."""
    directory = tmp_path_factory.mktemp("month")
    hub = Hub(directory / "data", directory / "output").start(*hourly.FLAGS)
    try:
        hourly.fill(hub)
    finally:
        close(hub)
    return hub.data


@pytest.fixture
def place(tmp_path, server):
    yield from closing_hubs(Container(tmp_path, server))


def test_on_the_disk_only_the_files_that_can_match_are_read(month, tmp_path):
    hub = Hub(shutil.copytree(month, tmp_path / "data"), tmp_path / "output").start(*hourly.FLAGS)
    try:
        hourly.assert_files_are_skipped(hub)
    finally:
        close(hub)


def test_a_hub_that_has_only_the_bucket_fetches_the_files_that_can_match(month, place):
    first = place.new_hub()
    shutil.copytree(month, first.data)
    first.start(*place.flags(), *hourly.FLAGS)
    wait_until(lambda: first.metric("store_waiting_files") == 0, "the files to be shipped")
    first.flush()
    first.kill()

    hub = place.new_hub().start("--lake", place.url, *hourly.FLAGS)
    where, rows, files = hourly.QUERIES[0]
    assert hourly.measure(hub, where) == (rows, files, 720)
    assert len(list(hub.data.glob("lake/hourly/*.parquet"))) == files
    hourly.assert_files_are_skipped(hub)
    # Those from 09:00 and from 10:00 of each day.
    assert len(list(hub.data.glob("lake/hourly/*.parquet"))) == 2 * hourly.DAYS
