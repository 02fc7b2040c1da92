"""What a subject's private link can do, and what it cannot."""

import re
import subprocess

import pytest

from deals import Party, from_now, unique
from homes import Estate
from hub import PATIENCE, wait_until, weir
from wire import Client


def day(number):
    return f"2026-03-{number:02}T00:00:00Z"


def link(estate, subject, **body):
    return estate.provider.succeed("POST", f"/v1/subjects/{subject}/link", body).json


def holder(estate, subject, **body):
    return Party(estate.hub, subject, link(estate, subject, **body)["token"])


def own(resident, route):
    return resident.succeed("GET", f"/v1/subjects/{resident.name}/{route}").json


@pytest.fixture
def estate(shared_hub):
    estate = Estate(shared_hub)
    for flat in "ab":
        estate.post(flat, *({"ts": day(n), "energy": n, "note": f"{flat}{n}"} for n in range(1, 5)))
    return estate


def test_a_resident_sees_and_changes_their_consents(estate):
    study = estate.agree()
    estate.agree(devices=["b"])
    resident = holder(estate, estate.house("a"))
    [choice] = own(resident, "consents")["items"]
    assert (choice["purpose"], choice["state"]) == (estate.purpose, "unanswered")
    assert choice["contracts"] == [{"contract": study, "consumer": estate.consumer.name}]
    resident.succeed("PUT", estate.consent_path(resident.name), {"fields": ["temp"]})
    [choice] = own(resident, "consents")["items"]
    assert (choice["state"], choice["fields"], choice["by"]) == ("given", ["temp"], "subject")
    assert estate.consumer.sql(f"SELECT count(*) FROM {study}") == [[4]]
    resident.succeed("DELETE", estate.consent_path(resident.name))
    assert estate.consumer.sql(f"SELECT count(*) FROM {study}") == [[0]]


def test_a_resident_is_told_who_holds_their_readings_and_in_which_streams(estate):
    water = estate.declare(unique("water"), fields={"litres": "int"})
    estate.declare(unique("gas"), fields={"volume": "int"}, personal=True)
    doubled, subject = unique("doubled"), unique("resident")
    lua = "function process(reading) return {twice = 2 * reading.energy} end"
    estate.provider.succeed("PUT", f"/v1/processes/{doubled}", {"input": estate.stream, "lua": lua})
    devices = [estate.tenancy("a"), {"stream": water, "device": "a"}]
    estate.provider.succeed("PUT", f"/v1/subjects/{subject}", {"devices": devices})
    study = estate.agree(rights={"derivation": True})
    theirs = f"/v1/processes/{unique('theirs')}"
    estate.consumer.succeed("PUT", theirs, {"input": study, "lua": lua})
    listing = own(holder(estate, subject), "consents")
    assert listing["owner"] == estate.provider.name
    is_personal = {each["stream"]: each["personal"] for each in listing["streams"]}
    assert is_personal == {estate.stream: True, doubled: True, water: False}


def test_a_link_opens_only_its_own_subjects_routes(estate):
    resident = holder(estate, estate.house("a"))
    neighbour = estate.house("b")
    paths = estate.hub.succeed("GET", "/v1/openapi.json").json["paths"]
    opened = set()
    for path, methods in paths.items():
        for method in (each.upper() for each in methods if "security" not in methods[each]):
            theirs = re.sub(r"\{\w+\}", neighbour, path)
            assert resident.request(method, theirs).status == 403, (method, path)
            if path.endswith("/erase"):
                continue
            if resident.request(method, re.sub(r"\{\w+\}", resident.name, path)).status != 403:
                opened.add(path.removeprefix("/v1/subjects/{name}/"))
    assert opened == {"consents", "consents/{id}", "readers", "readings", "erasures"}
    for user in (resident.name, estate.provider.name):
        command = estate.hub.mosquitto("mosquitto_sub", "-t", "#", login=(user, resident.token))
        assert subprocess.run(command, capture_output=True, timeout=PATIENCE).returncode in (4, 5)


def test_a_link_expires_and_can_be_revoked(estate):
    subject = estate.house("a")
    path = f"/v1/subjects/{subject}/consents"
    brief, lasting = holder(estate, subject, expires="200ms"), holder(estate, subject)
    wait_until(lambda: brief.request("GET", path).status == 401)
    assert lasting.request("GET", path).status == 200
    forged = lasting.token.replace(subject, estate.house("b"))
    assert estate.hub.request("GET", path, token=forged).status == 401
    estate.provider.succeed("DELETE", f"/v1/subjects/{subject}/link")
    assert lasting.request("GET", path).status == 401
    former = holder(estate, subject)
    estate.provider.succeed("DELETE", f"/v1/subjects/{subject}")
    estate.house("a", subject=subject)
    assert former.request("GET", path).status == 401


def test_only_the_newest_links_hold_and_none_is_stored(estate):
    subject = estate.house("a")
    holders = [holder(estate, subject) for _ in range(9)]
    statuses = [each.request("GET", f"/v1/subjects/{subject}/consents").status for each in holders]
    assert statuses == [401] + [200] * 8
    secret = holders[-1].token.rpartition(".")[2].encode()
    for file in estate.hub.data.glob("*.db*"):
        assert secret not in file.read_bytes()


def test_a_link_is_bounded_in_time(estate):
    subject = estate.house("a")
    path = f"/v1/subjects/{subject}/link"
    made = link(estate, subject)
    assert made["url"] == f"http://127.0.0.1:{estate.hub.http_port}/me#{made['token']}"
    assert from_now(29 * 86400) < made["expires"] < from_now(31 * 86400)
    assert estate.provider.request("POST", path, {"expires": "400d"}).status == 400
    assert estate.consumer.request("POST", path).status == 404
    tokens = f"/v1/parties/{estate.provider.name}/tokens"
    brief = estate.provider.succeed("POST", tokens, {"expires": "1h"}).json["token"]
    assert estate.hub.request("POST", path, {"expires": "2h"}, brief).status == 403
    assert estate.hub.succeed("POST", path, token=brief).json["expires"] < from_now(3601)


def test_a_download_has_all_of_a_tenancy_and_nothing_else(estate):
    water = estate.declare(unique("water"), fields={"litres": "int"}, personal=True)
    estate.hub.post(water, [{"ts": day(1), "litres": 7}], "a", estate.provider.token)
    subject = unique("resident")
    devices = [estate.tenancy("a", day(2), day(4)), {"stream": water, "device": "a"}]
    estate.provider.succeed("PUT", f"/v1/subjects/{subject}", {"devices": devices})
    resident = holder(estate, subject)

    def download(query=""):
        result = own(resident, "readings" + query)
        names = [column["name"] for column in result["columns"]]
        return [
            {name: value for name, value in zip(names, row, strict=True) if value is not None}
            for row in result["rows"]
        ]

    heat = {"_stream": estate.stream, "device": "a"}
    assert download() == [
        heat | {"ts": day(2), "energy": 2, "_extra": {"note": "a2"}},
        heat | {"ts": day(3), "energy": 3, "_extra": {"note": "a3"}},
        {"_stream": water, "device": "a", "ts": day(1), "litres": 7},
    ]
    assert [row["ts"] for row in download(f"?from={day(3)}")] == [day(3)]
    days = download(f"?stream={estate.stream}&resolution=day")
    assert [(row["ts"], row["energy_last"]) for row in days] == [(day(2), 2), (day(3), 3)]
    text = resident.run("subject", "download", subject, "--format", "csv").stdout
    assert len(text.splitlines()) == 4


def test_a_resident_sees_who_read_while_they_consented(estate):
    early, late, elsewhere, listened = (estate.agree(devices=[flat]) for flat in "aaba")
    resident = holder(estate, estate.house("a"))

    def readers():
        items = own(resident, "readers")["items"]
        return {(each["party"], each.get("contract")): each["actions"] for each in items}

    estate.consumer.sql(f"FROM {early}")
    with Client(estate.hub, estate.consumer.login) as client:
        client.subscribe(f"$weir/feed/{listened}/#")
        assert readers() == {}
        estate.consent(resident.name)
        estate.consumer.sql(f"SELECT (SELECT count(*) FROM {late}), count(*) FROM {elsewhere}")
    estate.withdraw(resident.name)
    estate.consumer.sql(f"FROM {early}")
    estate.provider.sql(f"FROM {estate.stream}")
    expected = {
        (estate.consumer.name, late): ["query"],
        (estate.consumer.name, listened): ["subscribe"],
        (estate.provider.name, None): ["query"],
    }
    assert readers() == expected
    estate.provider.do("terminate", late)
    for party in (estate.provider, estate.consumer):
        party.succeed("DELETE", f"/v1/contracts/{late}")
    assert readers() == expected


@pytest.mark.parametrize("flag", ["--url", "--token"])
def test_the_whole_link_shows_a_resident_what_they_are_asked(estate, flag):
    estate.agree()
    subject = estate.consent(estate.house("a"), "mode")
    shown = weir("subject", "consents", subject, flag, link(estate, subject)["url"]).stdout
    lines = [" ".join(line.split()) for line in shown.splitlines()]
    assert lines[0].startswith(f"{estate.purpose}: given at ")
    assert lines[1:] == [
        "A study of heating",
        f"Asked for by: {estate.consumer.name}",
        "A consent shares: energy",
        "Optional: mode, temp",
        "Of those, agreed: mode",
    ]


def test_a_dry_run_is_recorded_as_one_and_warns_if_it_finds_nothing(estate):
    for device, is_warned in ("a", False), ("Flat A", True):
        subject = estate.house(device)
        result = estate.provider.run("subject", "erase", subject, "--dry-run")
        assert ("found no readings" in result.stderr) == is_warned
    entries = f"FROM audit WHERE resource = 'subject/{subject}' AND action LIKE 'erase%'"
    assert estate.provider.sql(f"SELECT detail->>'dry_run' {entries}") == [["true"]]
