"""Making, listing, revoking and importing credentials, over HTTP and on the command line."""

import json
import re

import pytest

from credentials import issue, password_line
from hub import OPEN_ROUTES, wait_until


def listing(hub, party, token=None):
    return hub.succeed("GET", f"/v1/parties/{party}/tokens", token=token).json["items"]


@pytest.fixture(scope="module")
def tokens(shared_hub):
    return {name: shared_hub.add_party(name, f"{name}/#") for name in ["ann", "bob"]}


def test_a_party_makes_lists_and_revokes_its_tokens(hub):
    token = hub.add_party("ann", "ann/#")
    terms = {"username": "flat1", "publish": ["ann/flat1/#"], "expires": "2999-01-01T00:00:00Z"}
    device, spare = issue(hub, "ann", token, **terms), issue(hub, "ann", token)
    assert device.items() >= (terms | {"subscribe": [], "party": "ann", "proof": "token"}).items()
    secrets = [device.pop("token"), spare.pop("token")]
    assert listing(hub, "ann", token)[1:] == [device, spare]

    assert hub.query("SELECT 1", secrets[1]).status == 200
    path = f"/v1/parties/ann/tokens/{spare['id']}"
    assert [hub.request("DELETE", path, token=token).status for _ in range(2)] == [204, 404]
    hub.crash_and_restart()
    assert hub.query("SELECT 1", secrets[1]).status == 401
    assert listing(hub, "ann", token)[1:] == [device]


def test_a_listing_holds_no_secret_and_no_hash(shared_hub, tokens):
    line = password_line("listed", "secret")
    shared_hub.succeed("POST", "/v1/parties/bob/mosquitto", {"passwords": line})
    text = shared_hub.succeed("GET", "/v1/tokens").body.decode()
    assert '"username":"listed"' in text
    assert not re.search(r"\$7\$|[0-9a-zA-Z+/]{16}", text)


def test_a_party_neither_sees_nor_revokes_anothers_tokens(shared_hub, tokens):
    bobs = listing(shared_hub, "bob")[0]["id"]
    seen = shared_hub.succeed("GET", "/v1/tokens", token=tokens["ann"]).json["items"]
    assert {item["party"] for item in seen} == {"ann"}
    for place in ["", "/parties/ann", "/parties/bob"]:
        reply = shared_hub.request("DELETE", f"/v1{place}/tokens/{bobs}", token=tokens["ann"])
        assert reply.status == 404
    assert shared_hub.request("DELETE", f"/v1/parties/ann/tokens/{bobs}").status == 404
    assert shared_hub.query("SELECT 1", tokens["bob"]).status == 200


def test_a_narrowed_token_opens_no_route(shared_hub):
    token = issue(shared_hub, "admin", publish=["#"], subscribe=["#"])["token"]
    paths = shared_hub.succeed("GET", "/v1/openapi.json").json["paths"]
    for path in paths.keys() - OPEN_ROUTES.keys():
        for method in paths[path]:
            reply = shared_hub.request(
                method.upper(), path.format(name="admin", id="t2", key="a"), {}, token
            )
            assert (reply.status, "only for MQTT" in reply.detail) == (403, True), (method, path)


def test_a_token_works_until_it_expires_and_cannot_prolong_itself(shared_hub, tokens):
    lasting = issue(shared_hub, "admin", expires="1h")["token"]
    assert shared_hub.query("SELECT 1", lasting).status == 200
    assert shared_hub.request("POST", "/v1/parties/ann/tokens", {}, lasting).status == 403
    files = {"passwords": password_line("forever", "secret")}
    assert shared_hub.request("POST", "/v1/parties/ann/mosquitto", files, lasting).status == 403

    brief = issue(shared_hub, "ann", expires="1ms")["token"]
    wait_until(lambda: listing(shared_hub, "ann")[-1].get("expired"))
    reply = shared_hub.query("SELECT 1", brief)
    assert (reply.status, reply.detail) == (401, "the token has expired")


def test_admin_cannot_lock_itself_out(hub):
    [first] = listing(hub, "admin")
    assert hub.request("DELETE", f"/v1/tokens/{first['id']}").status == 409
    issue(hub, "admin")
    hub.succeed("DELETE", f"/v1/tokens/{first['id']}")
    assert hub.query("SELECT 1").status == 401
    assert hub.restart().query("SELECT 1").status == 200


def test_tokens_on_the_command_line(shared_hub):
    hub = shared_hub
    hub.succeed("PUT", "/v1/parties/cli", {"topics": ["cli/#"]})
    flags = ["--username", "flat1", "--publish", "cli/a, cli/b c", "--expires", "2999-01-01"]
    assert re.fullmatch(r"weir_\w{64}\n", hub.run("token", "cli", *flags).stdout)
    admitted = hub.run("token", "cli", "--username", "meter", "--certificate").stdout.strip()
    table = hub.run("get", "tokens", "cli").stdout
    assert re.search(r"cli +flat1 +token +cli/a, cli/b c +2999-01-01T00:00:00Z", table)
    assert re.search(rf"^{admitted} +cli +meter +certificate", table, re.M)

    hub.run("delete", "token", admitted)
    items = json.loads(hub.run("get", "tokens", "--format", "json").stdout)["items"]
    assert [item["username"] for item in items if item["party"] == "cli"] == ["flat1"]
    assert "outside the party" in hub.run("token", "cli", "--publish", "x", status=1).stderr


def test_the_import_command_reports_by_file_and_line(shared_hub, tmp_path):
    shared_hub.succeed("PUT", "/v1/parties/home", {"topics": ["home/#"]})
    (tmp_path / "pw").write_text(password_line("lamp", "secret") + "fan:plain\n", "utf-8-sig")
    (tmp_path / "acl").write_bytes(b"# caf\xe9\r\nuser lamp \r\ntopic home/a\r\ntopic away/a\r\n")

    def move_in(*flags, **options):
        files = ["--passwords", "pw", "--acl", "acl"]
        return shared_hub.run("mosquitto", "home", *files, *flags, cwd=tmp_path, **options)

    notes = ['pw:2: the user "fan" is left out', 'acl:4: "away/a" is left out']
    for flags, totals in [(["--dry-run"], "1 created"), ([], "1 created"), ([], "1 unchanged")]:
        *lines, last = move_in(*flags).stdout.splitlines()
        assert [line.rsplit(": ", line.count(": ") - 1)[0] for line in lines] == notes
        assert totals in last
    [lamp] = listing(shared_hub, "home")
    assert (lamp["proof"], lamp["publish"], lamp["subscribe"]) == ("password", *[["home/a"]] * 2)

    (tmp_path / "acl").write_text("user lamp\ntopic denny home/a\n")
    assert 'acl:2: "denny" is not' in move_in(status=1).stderr
    (tmp_path / "acl").write_text("user lamp\n", "utf-16")
    assert "save it as UTF-8" in move_in(status=1).stderr
    assert listing(shared_hub, "home") == [lamp]


def test_ten_thousand_users_come_in_one_request_and_survive_a_crash(hub):
    users = [f"d{n}" for n in range(10_000)]
    files = {
        "passwords": "".join(password_line(user, user) for user in users),
        "acl": "".join(f"user {user}\ntopic write site/{user}\ntopic x\n" for user in users),
    }
    hub.succeed("PUT", "/v1/parties/site", {"topics": ["site/#"]})
    report = hub.succeed("POST", "/v1/parties/site/mosquitto", files).json
    assert (report["created"], len(report["notes"]), report["notes_omitted"]) == (10000, 10000, 0)
    hub.crash_and_restart()
    assert [item["publish"] for item in listing(hub, "site")] == [[f"site/{u}"] for u in users]
