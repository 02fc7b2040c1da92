"""Notices on a party's topic, and to its webhooks."""

import base64
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from deals import Deal
from endpoints import SECRET, accept, fail, hang, make_endpoints
from hub import ENVIRONMENT, PATIENCE, wait_until
from wire import Client


def babble(request):
    request.reply(200, **{"Content-Length": 10**12})
    request.close_connection = True
    for _ in range(1000):
        request.wfile.write(bytes(2**16))
    request.server.was_heard_out = True


@pytest.fixture
def endpoint():
    yield from make_endpoints()


def notify(party, *urls):
    party.hub.succeed(
        "PUT", f"/v1/parties/{party.name}", {"topics": [f"{party.name}/#"], "notify": urls}
    )


def status_of(party):
    return party.succeed("GET", f"/v1/parties/{party.name}").json["status"]


def error_of(party, index=0):
    return wait_until(lambda: status_of(party)["notices"][index].get("error"), "a failure")


def wait_until_delivered(party):
    wait_until(lambda: all(to["waiting"] == 0 for to in status_of(party)["notices"]), "delivery")


def test_a_notice_goes_to_the_topic_and_to_each_webhook(shared_hub, endpoint):
    deal, first, second = Deal(shared_hub), endpoint().open(), endpoint().open()
    notify(deal.consumer, first.url, second.url.replace("//", f"//me:{SECRET}@"))
    with Client(shared_hub, deal.consumer.login) as client:
        client.subscribe("$weir/events/#")
        name = deal.propose()
        message = client.receive()
    notice = json.loads(message.payload)
    assert (message.topic, message.qos) == (f"$weir/events/{deal.consumer.name}", 1)
    assert (notice["type"], notice["contract"], notice["id"]) == ("proposed", name, 1)
    path, headers, posted = first.posts.get(timeout=PATIENCE)
    assert (path, posted) == (f"/{SECRET}?key={SECRET}", notice)
    assert headers["Content-Type"] == "application/json"
    _, headers, posted = second.posts.get(timeout=PATIENCE)
    assert base64.b64decode(headers["Authorization"].split()[1]).decode() == f"me:{SECRET}"
    assert posted == notice
    wait_until_delivered(deal.consumer)
    assert status_of(deal.consumer)["notices"] == [
        {"to": server.origin, "waiting": 0, "dropped": 0, "failures": 0}
        for server in (first, second)
    ]


def test_violations_and_statements_reach_both_sides_webhooks(shared_hub, endpoint):
    deal, servers = Deal(shared_hub), [endpoint().open(), endpoint().open()]
    notify(deal.provider, servers[0].url)
    notify(deal.consumer, servers[1].url)
    price = {"amount": "0.5", "currency": "EUR", "per": "message"}
    name = deal.agree(price=price, quality={"completeness": 100})
    deal.post("a", {"temp": 1})
    deal.provider.do("terminate", name)
    for server in servers:
        told = {notice["type"]: notice for notice in (server.receive() for _ in range(6))}
        assert {notice["contract"] for notice in told.values()} == {name}
        [violation] = told["violation"]["violations"]
        assert {"a", "completeness"} <= set(violation.values())
        statement = told["statement"]
        assert (statement["amount_due"], statement["violation_count"]) == ("0.50", 1)


def test_a_notice_that_a_webhook_cannot_take_is_passed_over(shared_hub, endpoint):
    def refuse_the_first(request):
        request.reply(400 if request.notice["id"] == 1 else 200)

    deal, server = Deal(shared_hub), endpoint(refuse_the_first).open()
    notify(deal.consumer, server.url)
    deal.agree()
    assert [server.receive()["id"] for _ in range(6)] == [1, 1, 1, 1, 2, 3]
    assert f"{server.origin}: notice 1 is passed over, for it answered 400" in shared_hub.output


def test_only_admin_says_where_a_party_is_notified(shared_hub, endpoint):
    deal, server = Deal(shared_hub), endpoint()
    path = f"/v1/parties/{deal.consumer.name}"
    assert deal.consumer.request("PUT", path, {"notify": [server.url]}).status == 403
    refusal = shared_hub.request("PUT", path, {"notify": [server.url.replace("http", "ftp")]})
    assert refusal.status == 400 and "http:// or https://" in refusal.detail
    notify(deal.consumer, server.url)
    assert deal.provider.request("GET", path).status == 404


def test_notices_keep_their_order_when_many_come_at_once(shared_hub, endpoint):
    deal, server = Deal(shared_hub), endpoint().open()
    notify(deal.consumer, server.url)
    with Client(shared_hub, deal.consumer.login) as client, ThreadPoolExecutor(8) as pool:
        client.subscribe(f"$weir/events/{deal.consumer.name}")
        names = list(pool.map(lambda _: deal.propose(), range(40)))
        notices = [json.loads(client.receive().payload) for _ in names]
    assert [notice["id"] for notice in notices] == list(range(1, 41))
    assert {notice["contract"] for notice in notices} == set(names)
    assert [server.receive() for _ in names] == notices


def test_a_failing_webhook_is_shown_without_its_secret_and_catches_up(shared_hub, endpoint):
    deal, server = Deal(shared_hub), endpoint(fail)
    notify(deal.consumer, server.url.replace("//", f"//{SECRET}:{SECRET}@"))
    deal.propose()
    deal.propose()
    assert "Connection refused" in error_of(deal.consumer)
    server.open()
    wait_until(lambda: error_of(deal.consumer) == "it answered 503")
    status = status_of(deal.consumer)
    assert status["notices"][0]["waiting"] == 2
    assert f"{server.origin} do not arrive: it answered 503" in status["warnings"][0]
    server.answer = accept
    wait_until_delivered(deal.consumer)
    assert server.accepted == [1, 2]
    assert "warnings" not in status_of(deal.consumer)
    assert shared_hub.output.count(f"{server.origin} do not arrive") == 1
    assert f"{server.origin} arrive again" in shared_hub.output
    assert SECRET not in shared_hub.output + json.dumps(status)


def test_a_redirect_is_not_followed_nor_an_endless_reply_read(shared_hub, endpoint):
    deal, elsewhere, babbler = Deal(shared_hub), endpoint().open(), endpoint(babble).open()
    mover = endpoint(lambda request: request.reply(307, Location=elsewhere.url)).open()
    notify(deal.consumer, mover.url, babbler.url)
    deal.propose()
    deal.propose()
    assert error_of(deal.consumer) == "it answered 307, and redirects are not followed"
    assert [babbler.receive()["id"], babbler.receive()["id"]] == [1, 2]
    assert elsewhere.posts.empty() and not babbler.was_heard_out
    notify(deal.consumer)
    assert "notices" not in status_of(deal.consumer)


def test_a_silent_webhook_holds_nothing_up_and_loses_nothing(hub, endpoint):
    deal, silent, healthy = Deal(hub), endpoint(hang).open(), endpoint().open()
    notify(deal.consumer, silent.url, healthy.url)
    with Client(hub, deal.consumer.login) as client:
        client.subscribe("$weir/events/#")
        names = [deal.propose() for _ in range(3)]
        assert [json.loads(client.receive().payload)["contract"] for _ in names] == names
    assert [healthy.receive()["contract"] for _ in names] == names
    wait_until(lambda: status_of(deal.consumer)["notices"][1]["waiting"] == 0)
    first = silent.receive()
    hub.stop()
    assert "do not arrive" not in hub.output, "something waited for the post to time out"
    hub.start()
    assert silent.receive() == first
    names.append(deal.propose())
    hub.kill()
    silent.answer = accept
    hub.start()
    wait_until_delivered(deal.consumer)
    assert silent.accepted == [1, 2, 3, 4]
    assert healthy.accepted[:4] == [1, 2, 3, 4]
    with Client(hub, deal.consumer.login) as client:
        client.subscribe(f"$replay/all/$weir/events/{deal.consumer.name}")
        assert [json.loads(client.receive().payload)["contract"] for _ in names] == names


def test_certificates_and_proxies(new_hub, endpoint, authority, other_authority, monkeypatch):
    proxy, near, far = endpoint().open(), endpoint().open(), endpoint(host="127.0.0.2")
    trusted = endpoint(identity=authority.issue("hook")).open()
    stranger = endpoint(identity=other_authority.issue("hook")).open()
    settings = {"http_proxy": proxy.origin, "no_proxy": "", "SSL_CERT_FILE": str(authority.path)}
    for name, value in settings.items():
        monkeypatch.setitem(ENVIRONMENT, name, value)
    deal = Deal(new_hub.start())
    notify(deal.consumer, stranger.url, trusted.url, near.url, far.url)
    deal.propose()
    assert trusted.receive() == near.receive()
    assert proxy.posts.get(timeout=PATIENCE)[0] == far.url
    assert "certificate is not trusted" in error_of(deal.consumer)
    assert stranger.posts.empty() and proxy.posts.empty()
