"""A rule's alerts, posted to its webhooks."""

import pytest

from computing import apply, put, status_of
from deals import Party, unique
from endpoints import SECRET, accept, fail, hang, make_endpoints
from hub import wait_until


@pytest.fixture
def endpoint():
    yield from make_endpoints()


class Rule:
    """It alerts on every reading."""

    def __init__(self, hub, token=None):
        self.hub, self.token, self.stream, self.name = hub, token, unique("trucks"), unique("warm")
        hub.declare(self.stream, token, fields={"temp": "float"})
        self.document = {
            "input": self.stream,
            "when": "temp >= 0",
            "each": True,
            "fields": {"value": "temp"},
        }

    def put(self, *urls, **keys):
        return put(self.hub, "rule", self.name, self.token, **self.document | keys, notify=urls)

    def notify(self, *urls):
        apply(self.hub, "rule", self.name, self.token, **self.document, notify=urls)
        return self

    def alert(self, *values):
        """Returns the ids of all its alerts so far."""
        self.hub.post(self.stream, [{"temp": value} for value in values], "t1", self.token)
        return [id for [id] in self.hub.sql(f"SELECT _position FROM {self.name} ORDER BY 1")]

    def webhooks(self):
        return status_of(self.hub, "rule", self.name, self.token)["webhooks"]


def allow(party, *hosts):
    party.hub.succeed("PUT", f"/v1/parties/{party.name}", {"webhook_hosts": hosts})


def host_of(hook):
    return hook.origin.removeprefix("http://")


def test_an_alert_is_posted_with_its_rule_and_id(shared_hub, endpoint):
    hook = endpoint().open()
    rule = Rule(shared_hub).notify(hook.url)

    [id] = rule.alert(9)

    path, headers, body = hook.posts.get(timeout=60)
    assert (path, headers["Content-Type"]) == (f"/{SECRET}?key={SECRET}", "application/json")
    assert body.pop("ts").endswith("Z")
    alert = {"device": "t1", "state": "raised", "historical": False, "value": 9}
    assert body == alert | {"rule": rule.name, "id": id}
    wait_until(lambda: rule.webhooks() == [{"to": hook.origin, "delivered": 1, "failures": 0}])


def test_a_backlog_waits_in_order_and_delays_no_other_webhook(shared_hub, endpoint):
    failing, hanging, sound = (endpoint(answer).open() for answer in (fail, hang, accept))
    rule = Rule(shared_hub).notify(failing.url, hanging.url, sound.url)

    rule.alert(*range(600))
    shared_hub.flush()
    ids = rule.alert(*range(100))

    wait_until(lambda: sound.accepted == ids)
    assert {failing.receive()["id"] for _ in range(2)} == {hanging.receive()["id"]} == {ids[0]}
    assert rule.webhooks()[0]["error"] == "it answered 503"
    failing.answer = accept
    wait_until(lambda: failing.accepted == ids)
    assert f'alerts of "{rule.name}" on {failing.origin} do not arrive' in shared_hub.output
    assert SECRET not in shared_hub.output + str(rule.webhooks())
    shared_hub.succeed("DELETE", f"/v1/rules/{rule.name}")


def test_a_url_gets_the_alerts_that_are_raised_while_it_is_listed(shared_hub, endpoint):
    first, second = endpoint().open(), endpoint().open()
    rule = Rule(shared_hub).notify(first.url)
    rule.alert(1)
    wait_until(lambda: first.accepted)

    rule.notify(second.url).alert(2)
    ids = rule.notify(first.url, second.url).alert(3)

    wait_until(lambda: ids[2] in first.accepted and ids[2] in second.accepted)
    assert (first.accepted, second.accepted) == ([ids[0], ids[2]], ids[1:])


def test_what_is_owed_outlasts_a_crash_and_what_is_delivered_a_stop(hub, endpoint):
    hook = endpoint()
    rule = Rule(hub).notify(hook.url)
    rule.alert(1, 2)
    hub.flush()
    ids = rule.alert(3)

    hub.crash_and_restart()
    hook.open()

    wait_until(lambda: rule.webhooks()[0]["delivered"] == 3)
    assert hook.accepted == ids
    hub.restart()
    ids = rule.alert(4)
    wait_until(lambda: ids[-1] in hook.accepted)
    assert hook.accepted == ids


def test_a_party_reaches_only_the_hosts_that_admin_lists(shared_hub, endpoint):
    party, hook, other = Party.add(shared_hub, "carrier"), endpoint().open(), endpoint().open()
    rule = Rule(shared_hub, party.token)

    refusal = rule.put(hook.url)

    assert refusal.status == 403 and SECRET not in refusal.detail
    assert f'add "{host_of(hook)}" to "webhook_hosts" of the party "{party.name}"' in refusal.detail
    own = party.request("PUT", f"/v1/parties/{party.name}", {"webhook_hosts": [host_of(hook)]})
    assert own.status == 403
    allow(party, host_of(hook))
    assert rule.put(other.url).status == 403
    assert rule.put(f"http://{host_of(hook)}@{host_of(other)}/").status == 403
    ids = rule.notify(hook.url).alert(1)
    wait_until(lambda: hook.accepted == ids)


def test_alerts_wait_while_admin_has_taken_the_host_away(shared_hub, endpoint):
    party, hook = Party.add(shared_hub, "carrier"), endpoint().open()
    allow(party, "127.0.0.1")
    rule = Rule(shared_hub, party.token).notify(hook.url)

    allow(party)
    ids = rule.alert(1)

    assert "webhook_hosts" in wait_until(lambda: rule.webhooks()[0].get("error"))
    assert hook.posts.empty()
    allow(party, "127.0.0.1")
    wait_until(lambda: hook.accepted == ids)


def test_a_redirect_is_a_failure(shared_hub, endpoint):
    other = endpoint().open()
    hook = endpoint(lambda request: request.reply(307, Location=other.url)).open()
    rule = Rule(shared_hub).notify(hook.url)

    rule.alert(1)

    assert "redirects are not followed" in wait_until(lambda: rule.webhooks()[0].get("error"))
    assert other.posts.empty()
    shared_hub.succeed("DELETE", f"/v1/rules/{rule.name}")


def test_mistakes_are_named_when_they_are_applied(shared_hub, endpoint):
    rule, url = Rule(shared_hub), endpoint().url

    assert "http:// or https://" in rule.put(url.replace("http", "ftp")).detail
    assert "URL 2: it repeats URL 1" in rule.put(url, url).detail
    assert "at most 4 URLs" in rule.put(*(f"{url}{n}" for n in range(5))).detail
    assert "no field may have those names" in rule.put(url, fields={"id": "temp"}).detail
    wrong = shared_hub.request("PUT", "/v1/parties/wrong", {"webhook_hosts": [url]})
    assert "no scheme" in wrong.detail and SECRET not in wrong.detail
