"""What stands between a subject's link and the rest of the hub."""

import pytest

from deals import Party, from_now
from homes import Estate
from trail import entries
from wire import Client

LINK_BURST = 1000


@pytest.fixture
def estate(shared_hub):
    return Estate(shared_hub)


def link_for(estate, subject):
    token = estate.provider.succeed("POST", f"/v1/subjects/{subject}/link").json["token"]
    return Party(estate.hub, subject, token)


def test_a_link_cannot_flood_the_trail_but_can_always_withdraw(estate):
    resident, neighbour = (link_for(estate, estate.consent(estate.house(flat))) for flat in "ab")
    path = estate.consent_path(resident.name)
    bodies = [{}, {"fields": ["unknown"]}] * (LINK_BURST // 2 + 5)
    statuses = [resident.request("PUT", path, body).status for body in bodies]
    assert statuses[:LINK_BURST] == [200, 400] * (LINK_BURST // 2)
    assert statuses[-1] == 429
    assert [resident.request("DELETE", path).status for _ in range(2)] == [204, 429]
    assert len(entries(estate.hub, party=f"subject/{resident.name}", action="withdraw")) == 2
    neighbour.succeed("PUT", estate.consent_path(neighbour.name))
    estate.consent(resident.name)


@pytest.mark.parametrize("has_lapsed", [False, True])
def test_a_file_does_not_undo_a_no_that_withdrew_nothing(estate, has_lapsed):
    resident = link_for(estate, estate.house("a"))
    if has_lapsed:
        estate.consent(resident.name)
        estate.define(text="Another study")
    file = f"subject,purpose,given\n{resident.name},{estate.purpose},{from_now(0)}"
    resident.succeed("DELETE", estate.consent_path(resident.name))
    loaded = estate.provider.succeed("POST", "/v1/subjects", file).json
    assert loaded["consents"] == {"given": 0, "withdrawn": 0, "kept": 1}
    assert "withdrawn" in resident.request("GET", estate.consent_path(resident.name)).detail
    resident.succeed("PUT", estate.consent_path(resident.name))
    resident.succeed("GET", estate.consent_path(resident.name))


def test_a_subscription_that_a_crash_ended_has_not_read_what_was_shared_later(hub):
    estate = Estate(hub)
    early, late = estate.consent(estate.house("a")), estate.house("b")
    study = estate.agree()
    with Client(hub, estate.consumer.login) as client:
        client.subscribe(f"$weir/feed/{study}/#")
        assert entries(hub, action="subscribe")
        hub.crash_and_restart()
    estate.consent(late)
    for subject, count in ((early, 1), (late, 0)):
        assert len(hub.succeed("GET", f"/v1/subjects/{subject}/readers").json["items"]) == count


def test_a_token_in_a_topic_or_a_query_is_not_recorded(estate):
    provider = estate.provider
    for token in (provider.token, link_for(estate, estate.house("a")).token):
        provider.request("GET", f"/v1/why?topic={token}")
        provider.sql(f"SELECT '{token}'")
        told = str(entries(estate.hub, party=provider.name))
        assert (told.count(token[:-64] + "*" * 64), token in told) == (2, False)


def test_the_owner_sees_that_a_file_tried_to_reach_its_subject(estate):
    subject, other = estate.house("a"), estate.consumer
    other.request("POST", "/v1/subjects", f"subject,purpose\n{subject},{estate.purpose}")
    [seen] = entries(estate.hub, estate.provider.token, party=other.name)
    assert (seen["resource"], seen["outcome"]) == (f"subject/{subject}", "refused")
