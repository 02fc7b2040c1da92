"""What subscribers that are far behind cost. Run with -s to see the figures."""

import subprocess

from hub import PATIENCE
from wire import Socket

MEGABYTE = 1_000_000
PADDING = b"x" * 130


def publish_numbers(client, topic, first, end):
    for start in range(first, end, 10_000):
        readings = [b'{"n":%d,"pad":"%s"}' % (n, PADDING) for n in range(start, start + 10_000)]
        assert set(client.publish(topic, readings)) == {0}


def test_a_million_messages_wait_through_kill_9_in_flat_memory(hub):
    count = 100_000 if hub.is_sanitized else 1_000_000
    listen = ["-c", "-i", "away", "-q", "1", "-t", "many/#"]
    subprocess.run(hub.mosquitto("mosquitto_sub", *listen, "-E"), check=True, timeout=PATIENCE)
    with Socket(hub) as publisher:
        publish_numbers(publisher, "many/a", 0, count // 2)
        hub.flush()
        at_half = hub.peak_memory()
        publish_numbers(publisher, "many/a", count // 2, count)
        at_end = hub.peak_memory()

    hub.crash_and_restart().flush()
    at_start = hub.peak_memory()
    command = hub.mosquitto("mosquitto_sub", *listen, "-C", str(count), "-W", "300")
    with subprocess.Popen(command, stdout=subprocess.PIPE) as subscriber:
        received = [int(line[5 : line.index(b",")]) for line in subscriber.stdout]
    assert received == list(range(count))
    assert hub.metric("mqtt_gaps_total") == 0

    peaks = [round(peak / MEGABYTE) for peak in (at_half, at_end, at_start, hub.peak_memory())]
    print("Peak MB at half, at the end, after the restart, after delivery:", peaks)
    if not hub.is_sanitized:  # which holds on to what is freed
        assert peaks[1] - peaks[0] < 25
        assert peaks[3] - peaks[2] < 10


def test_a_thousand_subscribers_of_rare_topics_do_not_each_read_the_log(hub):
    names = [f"device{n}" for n in range(1000)]
    for name in names:
        with Socket(hub, name=name) as subscriber:
            subscriber.subscribe(f"rare/{name}/#", 1)
    # Each is owed a message at the very start, so its cursor alone would not spare it the rest.
    with Socket(hub) as publisher:
        for name in names:
            publisher.publish(f"rare/{name}/set", [b"first"])
        for name in names:
            publisher.publish(f"often/{name}", [b"x" * 1000] * 100)
            publisher.publish(f"rare/{name}/set", [b"second"])

    hub.crash_and_restart()
    for name in names:
        with Socket(hub, name=name) as subscriber:
            assert [subscriber.message()[1] for _ in range(2)] == [b"first", b"second"]
    size, searched = hub.metric("log_bytes"), hub.metric("log_searched_bytes_total")
    print(f"Of a log of {size / MEGABYTE:.0f} MB they read {searched / MEGABYTE:.0f} MB together")
    assert searched < 5 * size
