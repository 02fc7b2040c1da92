"""Purposes, subjects and consents, and what they leave of a contract's tables."""

import re

import pytest

from deals import FIELDS, Party, unique
from homes import PURPOSE, Estate
from wire import Client


def day(number):
    return f"2026-03-{number:02}T00:00:00Z"


def reading(number, **values):
    return {"ts": day(number), "temp": 20 + number, "energy": 100 + number, "mode": "eco"} | values


@pytest.fixture
def estate(shared_hub):
    """Three flats, with a reading on each of four days."""
    estate = Estate(shared_hub)
    for flat in ("a", "b", "c"):
        estate.post(flat, *map(reading, range(1, 5)))
    return estate


def counts(estate, contract):
    return estate.consumer.sql(
        f"SELECT device, count(*), count(temp), count(mode) FROM {contract} GROUP BY 1 ORDER BY 1"
    )


@pytest.mark.parametrize("flushes", [False, True])
def test_each_resident_shares_what_they_agreed_to(estate, flushes):
    study = estate.agree()
    if flushes:
        estate.hub.flush()
    assert counts(estate, study) == []
    first = estate.consent(estate.house("a"), "temp", "mode")
    estate.consent(estate.house("b"), "mode")
    estate.house("c")
    assert counts(estate, study) == [["a", 4, 4, 4], ["b", 4, 0, 4]]
    rollup = f"SELECT device, sum(n), max(temp_max) FROM {study}_day GROUP BY 1 ORDER BY 1"
    assert estate.consumer.sql(rollup) == [["a", 4, 24], ["b", 4, None]]
    assert estate.consumer.sql(f"SELECT DISTINCT device FROM {study} WHERE temp > 0") == [["a"]]
    estate.withdraw(first)
    assert counts(estate, study) == [["b", 4, 0, 4]]


def test_consent_follows_the_tenancy_and_not_the_meter(estate):
    study = estate.agree()
    days = f"SELECT day(ts), temp FROM {study} ORDER BY ts"
    first = estate.consent(estate.house("a", day(2)), "temp")
    assert estate.consumer.sql(days) == [[2, 22], [3, 23], [4, 24]]
    estate.house("a", day(2), day(4), subject=first)
    second = estate.house("a", day(4))
    assert estate.consumer.sql(days) == [[2, 22], [3, 23]]
    estate.consent(second)
    estate.withdraw(first)
    assert estate.consumer.sql(days) == [[4, None]]


def test_two_subjects_never_have_a_device_at_once(estate):
    first = estate.house("a", day(1), day(3))
    document = {"devices": [estate.tenancy("a", day(2))]}
    reply = estate.provider.request("PUT", "/v1/subjects/rival", document)
    assert reply.status == 409 and first in reply.detail and day(2) in reply.detail
    assert estate.provider.request("GET", "/v1/subjects/rival").status == 404


def test_where_sees_a_withheld_field_as_null(estate):
    estate.consent(estate.house("a"), "temp")
    estate.consent(estate.house("b"))
    assert counts(estate, estate.agree(where="temp > 22")) == [["a", 2, 2, 0]]
    assert counts(estate, estate.agree(where="temp is null")) == [["b", 4, 0, 0]]


def test_anonymised_fields_are_pseudonyms_that_differ_between_contracts(estate):
    estate.define(anonymised=["device", "energy", "mode"])
    estate.consent(estate.house("a"), "mode")
    estate.consent(estate.house("b"))
    one, other = (
        estate.consumer.sql(f"SELECT device, energy, mode FROM {estate.agree()}") for _ in range(2)
    )
    devices, energies, modes = map(set, zip(*one, strict=True))
    assert (len(one), len(devices), len(energies), len(modes)) == (8, 2, 4, 2) and None in modes
    pseudonyms = (devices | energies | modes) - {None}
    assert all(re.fullmatch("[0-9a-f]{20}", each) for each in pseudonyms)
    assert not pseudonyms & {value for row in other for value in row}


def test_a_contract_has_only_the_fields_of_its_purpose(estate):
    estate.define(optional=["temp"])
    status = estate.consumer.status(estate.agree())
    assert status["fields"] == ["temp", "energy"]
    assert status["purpose"]["text"] == PURPOSE["text"]


@pytest.mark.parametrize(
    ("terms", "words"),
    [
        ({"purpose": None}, 'is personal, so "purpose" must name'),
        ({"purpose": "anything at all"}, 'has no purpose "anything at all"'),
        ({"fields": ["energy", "mode"]}, 'has no field "mode"'),
        ({"where": "device != 'a'"}, "which the purpose anonymises"),
        ({"quality": {"metrics": {"warm": {"value": "temp > 1"}}}}, 'metric "warm"'),
    ],
)
def test_terms_must_suit_the_purpose(estate, terms, words):
    estate.define(optional=["temp"], anonymised=["device", "temp"])
    reply = estate.provider.put("unsuited", **estate.terms(**terms))
    assert reply.status == 400 and words in reply.detail


def test_a_purpose_of_another_party_serves_no_stream(estate):
    theirs = unique("theirs")
    estate.consumer.succeed("PUT", f"/v1/purposes/{theirs}", PURPOSE)
    assert estate.provider.put("unsuited", **estate.terms(purpose=theirs)).status == 400
    path = f"/v1/subjects/{estate.house('a')}/consents/{theirs}"
    assert estate.provider.request("PUT", path).status == 404


def test_changing_a_purpose_needs_fresh_consent_even_if_it_is_changed_back(estate):
    study = estate.agree()
    resident = estate.consent(estate.house("a"), "temp")
    edition = estate.define(optional=["mode", "temp"])["status"]["edition"]
    assert counts(estate, study) == [["a", 4, 4, 0]]
    assert estate.define(text="To sell insurance")["status"]["lapsed"] == 1
    assert counts(estate, study) == []
    stale = estate.provider.request("PUT", estate.consent_path(resident), {"edition": edition})
    assert stale.status == 409
    estate.define()
    reply = estate.provider.request("GET", estate.consent_path(resident))
    assert reply.status == 404 and "has changed" in reply.detail
    assert counts(estate, study) == []
    estate.define(optional=["mode"])
    estate.consent(resident, "mode")
    assert counts(estate, study) == [["a", 4, 0, 4]]
    assert '"temp" is always NULL' in estate.consumer.status(study)["warnings"][0]


def test_a_consent_is_given_looked_up_and_withdrawn_by_its_subjects_owner_alone(estate):
    path = estate.consent_path(estate.house("a"))
    assert estate.provider.request("GET", path).status == 404
    assert estate.provider.request("PUT", path, {"fields": ["temp", "energy"]}).status == 201
    assert estate.provider.request("PUT", path, {"fields": ["mode"]}).status == 200
    assert "mode, temp" in estate.provider.request("PUT", path, {"fields": ["tmp"]}).detail
    for method in ("GET", "PUT", "DELETE"):
        assert estate.consumer.request(method, path).status == 404
    found = estate.provider.succeed("GET", path).json
    assert (found["fields"], found["by"]) == (["mode"], estate.provider.name)
    assert [estate.provider.request("DELETE", path).status for _ in range(2)] == [204, 204]
    assert "withdrawn" in estate.provider.request("GET", path).detail
    assert estate.provider.request("DELETE", path + "x").status == 404


def test_deleting_a_subject_or_a_purpose_ends_its_consents(estate):
    study = estate.agree()
    first = estate.consent(estate.house("a"))
    estate.consent(estate.house("b"))
    estate.provider.succeed("DELETE", f"/v1/subjects/{first}")
    estate.house("a", subject=first)
    assert counts(estate, study) == [["b", 4, 0, 0]]
    estate.provider.succeed("DELETE", f"/v1/purposes/{estate.purpose}")
    assert "shares nothing" in estate.consumer.status(study)["warnings"][0]
    estate.define()
    assert counts(estate, study) == []


def test_a_subject_has_only_its_owners_streams(estate):
    document = {"devices": [estate.tenancy("a")]}
    reply = estate.consumer.request("PUT", f"/v1/subjects/{unique('resident')}", document)
    assert reply.status == 400 and "has no stream" in reply.detail
    by_admin = estate.hub.succeed("PUT", f"/v1/subjects/{unique('resident')}", document).json
    assert by_admin["owner"] == estate.provider.name


def test_a_stream_that_becomes_personal_stops_being_shared_and_stays_personal(shared_hub):
    estate = Estate(shared_hub, personal=None)
    estate.post("a", reading(1))
    study = estate.agree(purpose=None)
    resident = estate.house("a")
    assert (
        "personal: true" in estate.provider.succeed("GET", f"/v1/subjects/{resident}").body.decode()
    )
    assert counts(estate, study) == [["a", 1, 1, 1]]
    estate.declare(personal=True)
    estate.consent(resident)
    assert counts(estate, study) == []
    assert "shares nothing" in estate.provider.status(study)["warnings"][0]
    document = {"topic": estate.topic("{device}"), "fields": FIELDS}
    reply = estate.provider.request("PUT", f"/v1/streams/{estate.stream}", document)
    assert reply.status == 409 and resident in reply.detail


def test_a_derived_stream_is_personal_and_under_the_same_consents(estate):
    purpose = unique("hub_wide")
    estate.hub.succeed("PUT", f"/v1/purposes/{purpose}", PURPOSE)
    estate.purpose = purpose
    residents = [estate.consent(estate.house(flat)) for flat in "ab"]
    study = estate.agree(rights={"reproduction": True}, pseudonymise=True)
    copy, onward = unique("copy"), unique("onward")
    estate.hub.declare(copy, estate.consumer.token, origin=study, fields=FIELDS)
    assert estate.consumer.succeed("GET", f"/v1/streams/{copy}").json["personal"]
    for device, time, energy in estate.consumer.sql(f"SELECT device, ts, energy FROM {study}"):
        estate.hub.post(copy, [{"ts": time, "energy": energy}], device, estate.consumer.token)
    third = Party.add(estate.hub, "third")
    terms = {"stream": copy, "consumer": third.name, "history": "all"}
    assert estate.consumer.put(onward, **terms).status == 400
    assert estate.consumer.put(onward, **terms, purpose=purpose).status == 201
    third.accept(onward)
    assert third.sql(f"SELECT count(*) FROM {onward}") == [[8]]
    estate.withdraw(residents[0])
    assert third.sql(f"SELECT count(*) FROM {onward}") == [[4]]


def test_a_party_puts_its_own_application_under_a_purpose(estate):
    provider = estate.provider
    estate.consent(estate.house("a"))
    other, billing = (estate.propose(consumer=provider.name) for _ in range(2))
    provider.accept(other)
    provider.accept(billing)
    tokens = f"/v1/parties/{provider.name}/tokens"
    token = provider.succeed("POST", tokens, {"contract": billing}).json["token"]
    application = Party(estate.hub, provider.name, token)
    assert application.sql(f"SELECT DISTINCT device, temp FROM {billing}") == [["a", None]]
    for table in (estate.stream, other, "audit"):
        assert estate.hub.query(f"FROM {table}", token).status == 400
    assert application.request("GET", f"/v1/streams/{estate.stream}/devices").status == 403
    assert application.request("POST", tokens).status == 403
    with Client(estate.hub, application.login) as client:
        assert client.subscribe(estate.topic("#")) >= 0x80
        assert client.subscribe(f"$weir/feed/{billing}/#") == 1
        estate.post("b", reading(5))
        estate.post("a", reading(5))
        assert client.receive().topic == f"$weir/feed/{billing}/a"
    assert provider.request("POST", tokens, {"contract": estate.agree()}).status == 400


def test_consents_outlast_a_crash(hub):
    estate = Estate(hub)
    estate.post("a", reading(1))
    estate.post("b", reading(1))
    study = estate.agree()
    estate.consent(estate.house("a"), "temp")
    estate.withdraw(estate.consent(estate.house("b")))
    hub.crash_and_restart()
    assert counts(estate, study) == [["a", 1, 1, 0]]


def test_odcs_describes_the_table_as_consent_leaves_it(estate):
    estate.define(anonymised=["energy"])
    path = f"/v1/contracts/{estate.agree()}/odcs"
    table = estate.consumer.succeed("GET", path, Accept="application/json").json["schema"][0]
    columns = [
        (each["name"], each["logicalType"], each["required"]) for each in table["properties"]
    ]
    assert columns[2:4] == [("temp", "number", False), ("energy", "string", True)]


def test_personal_readings_are_derived_only_as_far_as_erasure_reaches(estate):
    owner = estate.provider
    streams = [estate.stream]
    for _ in range(9):
        origin = estate.propose(
            stream=streams[-1], consumer=owner.name, rights={"reproduction": True}
        )
        owner.accept(origin)
        streams.append(unique("copy"))
        reply = owner.request("PUT", f"/v1/streams/{streams[-1]}", {"origin": origin})
        assert reply.status == (413 if len(streams) == 10 else 201), reply.body


def test_whoever_derives_a_stream_cannot_consent_for_the_people_in_it(estate):
    consumer, copy, onward = estate.consumer, unique("copy"), unique("onward")
    estate.consent(estate.house("a"))
    estate.hub.declare(copy, consumer.token, origin=estate.agree(rights={"reproduction": True}))
    estate.hub.post(copy, [{"energy": 1}], "a", consumer.token)
    purpose, puppet, third = unique("sales"), unique("puppet"), Party.add(estate.hub, "third")
    consumer.succeed("PUT", f"/v1/purposes/{purpose}", PURPOSE)
    devices = [{"stream": copy, "device": "a"}]
    made = consumer.succeed("PUT", f"/v1/subjects/{puppet}", {"devices": devices}).json
    consumer.succeed("PUT", f"/v1/subjects/{puppet}/consents/{purpose}")
    consumer.put(onward, stream=copy, consumer=third.name, history="all", purpose=purpose)
    third.accept(onward)
    assert third.sql(f"SELECT count(*) FROM {onward}") == [[0]]
    assert "origin" in made["status"]["warnings"][0]


def test_a_tenancy_that_moves_to_another_stream_leaves_the_first_ones_contracts(estate):
    resident, study = estate.consent(estate.house("a")), estate.agree()
    assert estate.consumer.sql(f"SELECT count(*) FROM {study}") == [[4]]
    devices = [{"stream": estate.declare(unique("water"), personal=True), "device": "a"}]
    estate.provider.succeed("PUT", f"/v1/subjects/{resident}", {"devices": devices})
    assert estate.consumer.sql(f"SELECT count(*) FROM {study}") == [[0]]


def test_a_misspelt_field_of_a_purpose_is_refused_or_warned_of(estate):
    path = f"/v1/purposes/{estate.purpose}"
    for given, meant in ("devices", "device"), ("Flow Temp", "flow_temp"):
        reply = estate.provider.request("PUT", path, PURPOSE | {"anonymised": [given]})
        assert reply.status == 400 and reply.detail.endswith(f'"{meant}"')
    estate.define(anonymised=["enrgy", "device"])
    [warning] = estate.provider.status(estate.propose(fields=["energy"]))["warnings"]
    assert '"enrgy" as anonymised' in warning


def test_the_origin_of_a_personal_stream_outlasts_it(estate):
    study, copy = estate.agree(), unique("copy")
    estate.hub.declare(copy, estate.consumer.token, origin=study)
    estate.provider.do("terminate", study)
    estate.provider.succeed("DELETE", f"/v1/contracts/{study}")
    assert estate.consumer.request("DELETE", f"/v1/contracts/{study}").status == 409
    estate.consumer.succeed("DELETE", f"/v1/streams/{copy}")
    estate.consumer.succeed("DELETE", f"/v1/contracts/{study}")


def test_a_policy_on_a_stream_holds_for_its_contracts_quality(estate):
    path = f"/v1/contracts/{estate.agree()}/quality"
    assert estate.consumer.request("GET", path).status == 200
    policy = {"effect": "deny", "actions": "read", "resources": f"stream/{estate.stream}"}
    estate.provider.succeed("PUT", f"/v1/policies/{unique('closed')}", policy)
    assert estate.consumer.request("GET", path).status == 403
