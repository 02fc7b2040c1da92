"""Watches that streams' readings answer."""

import sys

import pytest

from deals import Deal, Party, from_now, unique
from erasing import erase, reprocess
from homes import Estate
from hub import wait_until
from linking import Proxy, link
from watching import put_watch, wait_for_report, watch


class Watched:
    """A party's watch."""

    def __init__(self, party, metric, **document):
        self.party, self.name = party, unique("watch")
        watch(party.hub, self.name, party.token, metric=metric, **document)

    def reaches(self, value, **others):
        report = wait_for_report(self.party.hub, self.name, value, self.party.token, **others)
        assert report["low"] == report["high"]


def on_stream(deal, metric, **document):
    return Watched(deal.provider, metric, **{"topic": deal.topic("+")} | document)


def at(second, **fields):
    return {"ts": 1700000000 + second} | fields


def refusal(party, **document):
    reply = put_watch(party.hub, "refused", party.token, **document)
    assert reply.status == 400, reply.body
    return reply.detail


def test_each_device_counts_by_its_latest_reading(shared_hub):
    deal = Deal(shared_hub)
    least = on_stream(deal, "min", value="temp")
    least.reaches(None)
    deal.post("a", at(1, temp=100), at(2, temp=1))
    shared_hub.flush()
    deal.publish("b", at(2, temp=20, mode="eco"))
    total = on_stream(deal, "sum", value="temp * 2")
    most = on_stream(deal, "max", value="temp")
    devices, valued = on_stream(deal, "count"), on_stream(deal, "count", value="temp")
    frugal = on_stream(deal, "count", where="mode = 'eco'")
    one = on_stream(deal, "sum", value="temp", topic=deal.topic("b"))
    for each, value in [(least, 1), (total, 42), (most, 20), (devices, 2), (frugal, 1), (one, 20)]:
        each.reaches(value)

    deal.publish("b", at(3, temp=5), at(0, temp=900))
    deal.post("c", at(1, temp=900), at(2, energy=1))
    for each, value in [(devices, 3), (valued, 2), (total, 12), (most, 5), (frugal, 0), (one, 5)]:
        each.reaches(value)


def test_a_sum_neither_drifts_nor_overflows(shared_hub):
    deal = Deal(shared_hub)
    total = on_stream(deal, "sum", value="temp")
    for device, temp in [("a", 0.25), ("b", 1.5e308), ("c", 1.5e308)]:
        deal.post(device, {"temp": temp})
    total.reaches(sys.float_info.max)
    deal.post("c", {"temp": -1.5e308})
    total.reaches(0.25)


def test_a_window_leaves_out_the_silent(shared_hub):
    deal = Deal(shared_hub)
    total = on_stream(deal, "sum", value="temp", window="1h")
    deal.post("gone", {"ts": from_now(-3601), "temp": 1})
    deal.post("going", {"ts": from_now(-3599), "temp": 2})
    deal.post("here", {"temp": 4})
    total.reaches(4)


def test_streams_come_change_and_go(shared_hub):
    deal = Deal(shared_hub)
    owner = deal.provider
    total = Watched(owner, "sum", topic="#", value="temp")
    late = Watched(owner, "sum", topic=f"{owner.name}/auto/+/x", value="late")
    deal.publish("a", {"temp": 1, "t": 50})
    shared_hub.publish(f"{owner.name}/auto/1/x", {"temp": 2}, login=owner.login)
    Deal(shared_hub).post("anothers", {"temp": 1000})
    total.reaches(3)
    shared_hub.publish(f"{owner.name}/auto/2/y", {"late": 9}, login=owner.login)
    shared_hub.publish(f"{owner.name}/auto/2/x", {"late": 7}, login=owner.login)
    late.reaches(7)

    deal.declare(fields={"temp": {"from": "t"}})
    reprocess(deal)
    total.reaches(52)
    owner.succeed("DELETE", f"/v1/streams/{deal.stream}")
    total.reaches(2)


def test_the_answer_outlasts_a_crash(hub):
    deal = Deal(hub)
    total = on_stream(deal, "sum", value="temp")
    deal.post("a", {"temp": 1})
    hub.flush()
    deal.post("b", {"temp": 2})
    hub.crash_and_restart()
    deal.post("c", {"temp": 4})
    total.reaches(7)


def test_an_erased_value_leaves(shared_hub):
    estate = Estate(shared_hub)
    subject = estate.house("flat", start="2023-11-14T22:13:25Z")
    estate.post("flat", at(1, temp=10), at(9, temp=99))
    most = on_stream(estate, "max", value="temp")
    most.reaches(99)
    erase(estate, subject)
    most.reaches(10)


def test_a_watch_that_no_stream_can_answer_is_refused(shared_hub):
    deal = Deal(shared_hub)
    owner, topic = deal.provider, deal.topic("+")
    detail = refusal(owner, metric="sum", topic=topic, value="tmep")
    assert deal.stream in detail
    assert "tmep" in detail
    assert "must be a number" in refusal(owner, metric="max", topic=topic, value="mode")
    deal.declare(topic=deal.topic("{device}/{field}"))
    assert "do not tell" in refusal(owner, metric="count", topic=deal.topic("+/temp"))
    on_stream(deal, "count", topic=deal.topic("a/+")).reaches(0)

    study = deal.agree(fields=["temp"])
    hidden = refusal(deal.consumer, metric="sum", contract=study, value="energy")
    absent = refusal(deal.consumer, metric="sum", contract=study, value="zzzzzz")
    assert hidden.replace("energy", "zzzzzz") == absent
    assert "energy" not in refusal(deal.consumer, metric="sum", contract=study, value="enrgy")


@pytest.mark.parametrize("flushes", [False, True])
def test_a_consumer_has_the_latest_that_is_shown(shared_hub, flushes):
    deal = Deal(shared_hub)
    for second, temp in enumerate([30, 21, 5, 6, 7]):
        deal.post("a", at(second, temp=temp))
        if flushes:
            shared_hub.flush()
    deal.post("b", at(0, temp=40))
    deal.post("hidden", at(0, temp=1000))
    terms = {"devices": ["a", "b"], "history": "all"}
    study = deal.agree(where="temp > 20", **terms)
    total = Watched(deal.consumer, "sum", contract=study, value="temp")
    total.reaches(61)
    deal.post("b", at(1, temp=41), at(2, temp=0))
    total.reaches(62)

    deal.provider.do("suspend", study)
    total.reaches(0)
    deal.provider.do("resume", study)
    total.reaches(62)
    deal.agree(study, **terms)
    total.reaches(7)
    deal.agree(study, resolution="hour", **terms)
    total.reaches(0)


def test_a_contract_starts_by_the_clock(shared_hub):
    deal = Deal(shared_hub)
    deal.post("a", at(0, temp=1))
    study = deal.agree(history="all", period={"from": from_now(1.5)})
    Watched(deal.consumer, "count", contract=study).reaches(1)


def test_consent_is_followed(shared_hub):
    estate = Estate(shared_hub)
    first = estate.consent(estate.house("a"), "temp")
    estate.consent(estate.house("b"))
    for device, temp in [("a", 1), ("b", 2), ("c", 4)]:
        estate.post(device, {"temp": temp, "energy": 1})
    study = estate.agree()
    total = Watched(estate.consumer, "sum", contract=study, value="temp")
    devices = Watched(estate.consumer, "publishers", contract=study)
    total.reaches(1)
    devices.reaches(2)
    estate.withdraw(first)
    total.reaches(0)
    devices.reaches(1)


def test_a_filter_matches_only_the_pseudonym(shared_hub):
    deal = Deal(shared_hub)
    deal.post("a", {"temp": 1})
    deal.post("b", {"temp": 2})
    study = deal.agree(history="all", pseudonymise=True)
    [[alias]] = deal.consumer.sql(f"SELECT device FROM {study} WHERE temp = 2")
    for name, value in [(alias, 2), ("b", 0)]:
        Watched(deal.consumer, "sum", topic=f"$weir/feed/{study}/{name}", value="temp").reaches(
            value
        )
        where = f"device = '{name}'"
        Watched(deal.consumer, "sum", contract=study, where=where, value="temp").reaches(value)


def test_checked_readings_have_publishers_and_a_rate(shared_hub):
    deal = Deal(shared_hub, every="10m")
    topic = f"$weir/stream/{deal.stream}/#"
    deal.post("once_warm", *({"ts": from_now(i - 60), "temp": 30 - 10 * i} for i in range(4)))
    deal.post("silent", {"ts": from_now(-1900), "temp": 30})
    shared_hub.flush()
    deal.post("cold", {"temp": 0})
    on_stream(deal, "publishers", topic=topic).reaches(2)
    on_stream(deal, "publishers", topic=topic, window="1h").reaches(3)
    on_stream(deal, "publishers", topic=topic, where="temp > 25").reaches(1)

    rate = on_stream(deal, "publish_rate", topic=topic, where="temp > 5", window="1000s")
    brief = on_stream(deal, "publish_rate", topic=topic, window="1s")
    deal.post("cold", {"temp": 6})
    rate.reaches(0.005)
    brief.reaches(0)


def admin_of(hub):
    return Party(hub, "admin", hub.token)


def wait_for_rows(hub, stream, count):
    def has_them():
        reply = hub.query(f"SELECT count(*) FROM {stream}")
        return reply.status == 200 and reply.json["rows"] == [[count]]

    wait_until(has_them, f"{count} rows in {stream}")


def test_a_device_that_two_hubs_store_counts_once(hubs):
    truck, depot = hubs("truck", "depot")
    link(truck, depot, out=["cargo/#"])
    truck.publish("cargo/flushed", {"kg": 1})
    wait_for_rows(depot, "cargo", 1)
    depot.flush()
    truck.publish("cargo/logged", {"kg": 2})
    depot.publish("cargo/own", {"kg": 4})
    wait_for_rows(depot, "cargo", 3)
    depot.crash_and_restart()
    total = Watched(admin_of(depot), "sum", topic="cargo/+", value="kg")
    total.reaches(7, hubs=2, complete=True)
    stored = Watched(admin_of(depot), "sum", topic="$weir/stream/cargo/#", value="kg")
    stored.reaches(7)

    # A late reading of the depot's own does not make the device the depot's.
    depot.publish("cargo/flushed", at(0, kg=100))
    truck.publish("cargo/own", {"kg": 8})
    total.reaches(11)
    wait_for_rows(depot, "cargo", 5)
    depot.succeed("POST", "/v1/streams/cargo/reprocess", {"since": "all"})
    depot.restart()
    depot.post("cargo", [{"kg": 16}], "posted")
    total.reaches(27, hubs=2, complete=True)


def test_a_reading_keeps_its_time_through_an_outage(hubs):
    truck, depot = hubs("truck", "depot")
    with Proxy(depot) as wire:
        uplink = link(truck, wire, out=["cargo/#"])
        truck.publish("cargo/a", {"kg": 0})
        wait_for_rows(depot, "cargo", 1)
        wire.cut()
        uplink.down()
        truck.publish("cargo/a", {"kg": 1}, {"kg": 1})
        wire.mend()
        wait_for_rows(depot, "cargo", 3)
    sent = truck.sql("SELECT ts FROM cargo ORDER BY ts")
    for _ in range(2):
        assert depot.sql("SELECT ts FROM cargo WHERE _received > ts OR kg = 0 ORDER BY ts") == sent
        depot.succeed("POST", "/v1/streams/cargo/reprocess", {"since": "all"})


def test_a_consumers_hub_watches_a_contract_over_its_link(hubs):
    theirs, ours = hubs("provider", "consumer")
    deal = Deal(theirs)
    study = deal.agree(devices=["a", "b"], fields=["temp"], history="all")
    deal.post("a", {"temp": 1, "energy": 50})
    deal.post("hidden", {"temp": 100})
    login = {"username": deal.consumer.name, "password": deal.consumer.token}
    link(ours, theirs, in_=[f"$weir/feed/{study}/#"], **login)
    total = Watched(admin_of(ours), "sum", contract=study, value="temp")
    hidden = Watched(admin_of(ours), "sum", contract=study, value="energy")
    total.reaches(1, hubs=2)
    deal.post("b", {"temp": 2, "energy": 50})
    total.reaches(3)
    hidden.reaches(0, hubs=2)

    wait_until(lambda: ours.query(f"SELECT temp FROM {study} WHERE device = 'b'").json.get("rows"))
    assert "device_2" not in ours.query(f"SELECT * FROM {study}").body.decode()
    copied = Watched(admin_of(ours), "sum", topic=f"{study}/b", value="temp")
    copied.reaches(2)
    deal.provider.do("terminate", study)
    total.reaches(0)
