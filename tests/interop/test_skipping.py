"""What queries read of a month of hourly files on the local disk."""

import hourly
from hub import Hub


def test_only_the_hours_that_can_match_are_read(tmp_path):
    hub = Hub(tmp_path / "data", tmp_path / "output").start(*hourly.FLAGS)
    try:
        hourly.fill(hub)
        hourly.assert_files_are_skipped(hub)
    finally:
        hub.stop()
