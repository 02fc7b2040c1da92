import pytest


def test_a_fleet_over_few_connections_adds_to_a_stream(shared_hub):
    fleet = ["--stream", "fleet", "--devices", "7", "--publishers", "3", "--step", "1h"]
    shared_hub.run("bench", *fleet, "--messages", "168", "--start", "2024-01-01T00:00:00Z")
    shared_hub.run("bench", *fleet, "--messages", "10", "--start", "2024-01-02T00:00:00Z")
    assert shared_hub.sql(
        """SELECT ts::DATE, count(*), count(DISTINCT device), count(DISTINCT (device, hour(ts)))
           FROM fleet GROUP BY 1 ORDER BY 1"""
    ) == [["2024-01-01", 168, 7, 168], ["2024-01-02", 10, 7, 10]]


def test_a_stream_of_real_readings_is_left_alone(shared_hub):
    shared_hub.declare("boilers", topic="boilers/{device}")
    assert "not the benchmark's" in shared_hub.run("bench", "--stream", "boilers", status=1).stderr
    assert shared_hub.value("SELECT count(*) FROM boilers") == 0


@pytest.mark.parametrize(
    "flags",
    [
        ["--start", "yesterday"],
        ["--start", "2999-01-01"],
        ["--step", "1d"],
        ["--devices", "15"],
    ],
)
def test_a_load_that_cannot_be_made_names_its_flag(shared_hub, flags):
    assert flags[0] in shared_hub.run("bench", *flags, status=2).stderr
