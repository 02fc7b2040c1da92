"""Over MQTT, a credential gets exactly its topics, and only while it is valid."""

import itertools
import subprocess

import pytest

from credentials import issue, password_line
from doors import listen_flags
from hub import PATIENCE, wait_until
from peer import Mosquitto
from wire import VERSIONS, Client, Socket

BAD_LOGIN, NOT_AUTHORIZED, QUOTA_EXCEEDED = 0x86, 0x87, 0x97
PARTY_NUMBERS = itertools.count()


def result_of_login(hub, login, **options):
    with Client(hub, login, **options) as device:
        return device.result


def login_of(credential):
    return credential["username"], credential["token"]


@pytest.fixture
def party(shared_hub):
    """The name of a new party, which owns the topics under it."""
    name = f"p{next(PARTY_NUMBERS)}"
    shared_hub.succeed("PUT", f"/v1/parties/{name}", {"topics": [f"{name}/#"]})
    return name


def import_files(hub, party, **files):
    return hub.succeed("POST", f"/v1/parties/{party}/mosquitto", files).json


ACL = """\
user root
topic site/#

user lamp
topic read site/set/#
topic deny site/set/key
topic write site/living room/lamp
topic site/%u

user dual+
topic read site/end

pattern site/by-user/%u/#
pattern write site/by-id/dev-%c
pattern deny site/by-user/%u/locked
pattern read site/end
"""
TOPICS = [
    *["set", "set/a", "set/key", "living room/lamp", "%u", "lamp"],
    *["by-user/lamp/a", "by-user/lamp/locked", "by-user/fan/a", "by-id/dev-7", "by-id/dev-8"],
]
USERS = {"root": "sha512-pbkdf2", "lamp": "sha512-pbkdf2", "fan": "sha512", "dual+": "sha512"}


@pytest.fixture(scope="module", params=["mosquitto", "weir"])
def broker_with_files(request, shared_hub, tmp_path_factory):
    """Each broker in turn, given the same two files, so that what is expected is Mosquitto's."""
    directory = tmp_path_factory.mktemp("files")
    (directory / "acl").write_text(ACL)
    (directory / "passwd").touch(0o600)
    for user, kind in USERS.items():
        command = ["mosquitto_passwd", "-H", kind, "-b", "passwd", user, f"{user}'s wörd"]
        subprocess.run(command, cwd=directory, check=True)
    if request.param == "mosquitto":
        with Mosquitto(directory, "password_file passwd\nacl_file acl") as mosquitto:
            yield mosquitto
    else:
        shared_hub.succeed("PUT", "/v1/parties/site", {"topics": ["site/#"]})
        shared_hub.run("mosquitto", "site", "--passwords", "passwd", "--acl", "acl", cwd=directory)
        yield shared_hub


@pytest.mark.parametrize(
    ("user", "identifier", "writes", "reads"),
    [
        (
            "lamp",
            "7",
            ["living room/lamp", "%u", "by-user/lamp/a", "by-id/dev-7"],
            ["set", "set/a", "%u", "by-user/lamp/a"],
        ),
        ("fan", "8", ["by-user/fan/a", "by-id/dev-8"], ["by-user/fan/a"]),
        ("dual+", "7", [], []),
    ],
)
def test_an_imported_user_has_what_mosquitto_gave_it(
    broker_with_files, user, identifier, writes, reads
):
    hub = broker_with_files
    assert result_of_login(hub, (user, "wrong")) in [BAD_LOGIN, NOT_AUTHORIZED]
    with (
        Client(
            hub, (user, f"{user}'s wörd"), will=("site/forbidden", ""), name=identifier
        ) as device,
        Client(hub, ("root", "root's wörd"), name="root") as root,
    ):

        def gets_through(sender, receiver):
            assert receiver.subscribe("#") == 1
            for topic in TOPICS:
                sender.publish(f"site/{topic}", "")
            root.publish("site/end", "")
            return receiver.topics_until("end")

        assert gets_through(device, root) == writes
        assert gets_through(root, device) == reads
        assert device.subscribe("site/set/key") == 1


def test_mosquittos_own_client_logs_in_with_a_password_named_admin(shared_hub, party):
    import_files(shared_hub, party, passwords=password_line("admin", "secret"))
    shared_hub.publish(f"{party}/a", {"n": 1}, login=("admin", "secret"))
    assert shared_hub.value(f"SELECT n FROM {party}") == 1
    with Socket(shared_hub, ("admin", "secret")) as imported, Socket(shared_hub) as admin:
        assert imported.publish("unowned", [{}]) == [NOT_AUTHORIZED]
        assert admin.publish("unowned", [{}]) == [0]
    assert shared_hub.query("SELECT 1", "secret").status == 401


def test_an_imported_device_stays_though_it_publishes_where_it_may_not(shared_hub, party):
    acl = f"user plug\ntopic read {party}/cmnd/#"
    import_files(shared_hub, party, passwords=password_line("plug", "secret"), acl=acl)
    with Client(shared_hub, ("plug", "secret"), VERSIONS[0]) as plug:
        plug.publish(f"{party}/cmnd/POWER", "", qos=0)
        assert plug.subscribe(f"{party}/cmnd/#") == 1
    assert f'(user "plug"): its message on "{party}/cmnd/POWER" is refused' in shared_hub.output


def test_a_token_that_has_leaked_is_revoked_by_its_secret(shared_hub, party):
    leaked, other = issue(shared_hub, party), issue(shared_hub, party)
    assert leaked["token"] not in shared_hub.run("delete", "token", leaked["token"]).stdout
    assert [result_of_login(shared_hub, login_of(each)) for each in [leaked, other]] == [
        BAD_LOGIN,
        0,
    ]


def test_a_device_token_gets_exactly_its_topics(shared_hub, party):
    hub = shared_hub
    terms = {"publish": [f"{party}/up/%u"], "subscribe": ["+/down/#"], "deny": ["+/down/key"]}
    login = login_of(issue(hub, party, username="flat1", **terms))
    assert result_of_login(hub, (party, login[1])) == BAD_LOGIN
    with Socket(hub, login) as sender:
        topics = ["up/flat1", "up/flat2", "down/a"]
        codes = [sender.publish(f"{party}/{topic}", [{}]) for topic in topics]
        assert codes == [[0], [NOT_AUTHORIZED], [NOT_AUTHORIZED]]
    with Client(hub, login, will=(f"{party}/up/flat2", "gone")) as testator:
        assert testator.result == NOT_AUTHORIZED
    with Client(hub, login) as device, Client(hub) as admin:
        for refused in [f"{party}/up/#", f"$share/g/{party}/up/#", "$weir/stream/#", "$SYS/#"]:
            assert device.subscribe(refused) == NOT_AUTHORIZED, refused
        assert device.subscribe("#") == 1
        admin.publish("unowned/down/a", "")
        for topic in ["up/flat1", "down/key", "down/b", "down/end"]:
            admin.publish(f"{party}/{topic}", "")
        assert device.topics_until("down/end") == ["down/b"]


def test_a_certificate_logs_in_by_its_common_name(new_hub, authority):
    flags = [*listen_flags("mqtts"), *authority.issue("hub").flags]
    hub = new_hub.start(*flags, "--tls-client-ca", authority.path)
    hub.add_party("site", "site/#")
    admitted = issue(hub, "site", username="meter", certificate=True, subscribe=["site/%u/#"])
    meter = authority.context(authority.issue("meter"))
    stranger = authority.context(authority.issue("stranger"))
    assert result_of_login(hub, ("meter", ""), door="mqtts", tls=stranger) == BAD_LOGIN
    assert result_of_login(hub, ("meter", "")) == BAD_LOGIN
    with Client(hub, ("", ""), door="mqtts", tls=meter) as device, Client(hub) as admin:
        assert device.subscribe("#") == 1
        for topic in ["other/a", "meter/a", "meter/end"]:
            admin.publish(f"site/{topic}", "")
        assert device.topics_until("meter/end") == ["meter/a"]
        hub.succeed("DELETE", f"/v1/tokens/{admitted['id']}")
        assert device.is_closed_by_the_hub()
    assert result_of_login(hub, ("", ""), door="mqtts", tls=meter) == NOT_AUTHORIZED


def test_revoking_closes_that_connection_alone_and_drops_its_will(shared_hub, party):
    hub = shared_hub
    revoked, kept = issue(hub, party), issue(hub, party)
    with (
        Client(hub, login_of(revoked), will=(f"{party}/will", "", 1)) as doomed,
        Client(hub, login_of(kept)) as survivor,
    ):
        assert survivor.subscribe("#") == 1
        hub.run("delete", "token", revoked["id"])
        assert doomed.endings.get(timeout=PATIENCE) != 0
        survivor.publish(f"{party}/end", "")
        assert survivor.topics_until("end") == []
    assert result_of_login(hub, login_of(revoked)) == BAD_LOGIN


def test_expiry_closes_the_connection(shared_hub, party):
    def connect_in_time():
        login = login_of(issue(shared_hub, party, expires="500ms"))
        with Client(shared_hub, login) as device:
            return device.result == 0 and device.is_closed_by_the_hub() and login

    login = wait_until(connect_in_time)
    assert result_of_login(shared_hub, login) in [BAD_LOGIN, NOT_AUTHORIZED]


@pytest.mark.parametrize("way", ["queued", "retained", "replayed"])
def test_stored_messages_are_judged_by_the_credential_that_asks_now(shared_hub, party, way):
    hub = shared_hub
    wide = issue(hub, party, username="flat", subscribe=[f"{party}/#"])
    narrow = issue(hub, party, username="flat", subscribe=[f"{party}/mine/#"])
    with Client(hub, login_of(wide), name="id", keeps=way == "queued") as device:
        assert device.subscribe(f"{party}/#") == 1
    with Client(hub) as admin:
        for topic in ["theirs/a", "mine/a", "theirs/b"]:
            admin.publish(f"{party}/{topic}", "1", retain=way == "retained")
        hub.succeed("DELETE", f"/v1/tokens/{wide['id']}")
        assert result_of_login(hub, login_of(wide), name="id", keeps=True) == BAD_LOGIN
        with Client(hub, login_of(narrow), name="id", keeps=way == "queued") as device:
            if way != "queued":
                prefix = "$replay/all/" if way == "replayed" else ""
                assert device.subscribe(f"{prefix}{party}/#") == 1
            admin.publish(f"{party}/mine/end", "")
            assert device.topics_until("mine/end") == ["mine/a"]


def test_importing_again_closes_only_the_users_that_changed(shared_hub, party):
    hub = shared_hub
    passwords = password_line("same", "s") + password_line("cut", "c")
    acl = f"pattern {party}/#\nuser cut\n"
    import_files(hub, party, passwords=passwords, acl=acl)
    with Client(hub, ("same", "s"), name="id") as same, Client(hub, ("cut", "c"), name="id") as cut:
        assert same.subscribe("#") == 1
        import_files(hub, party, passwords=passwords, acl=acl + f"topic deny {party}/a\n")
        assert cut.is_closed_by_the_hub()
        same.publish(f"{party}/end", "")
        assert same.topics_until("end") == []
    with Socket(hub, ("cut", "c")) as cut:
        assert cut.publish(f"{party}/a", [{}]) == [NOT_AUTHORIZED]


def limit(hub, party, **limits):
    hub.succeed("PUT", f"/v1/parties/{party}", {"topics": [f"{party}/#"], "limits": limits})


def test_a_party_has_only_so_many_connections(shared_hub, party):
    hub = shared_hub
    limit(hub, party, connections=2)
    one, other = (login_of(issue(hub, party, username=name)) for name in ["one", "other"])
    with Client(hub, one, name="a") as first, Client(hub, other, name="b") as second:
        assert (first.result, second.result) == (0, 0)
        assert result_of_login(hub, one, name="c") == QUOTA_EXCEEDED
        assert result_of_login(hub, ("admin", hub.token)) == 0
        # Taking a connection's place adds none, or a device could not recover from a dead link.
        assert result_of_login(hub, one, name="a") == 0
        wait_until(lambda: result_of_login(hub, one, name="c") == 0)


def test_a_publisher_past_its_partys_rate_is_held_back_and_loses_nothing(shared_hub, party):
    hub = shared_hub
    limit(hub, party, messages_per_second=1)
    count = 10 * PATIENCE
    with Socket(hub, login_of(issue(hub, party))) as sender:
        sender.send(f"{party}/a", [{"n": n} for n in range(count)])
        assert sender.acknowledgement() == 0
        hub.publish("unlimited", *range(count))
        assert hub.value(f"SELECT count(*) FROM {party}") < count
        limit(hub, party)
        assert [sender.acknowledgement() for _ in range(count - 1)] == [0] * (count - 1)
    assert hub.sql(f"SELECT n FROM {party} ORDER BY _position") == [[n] for n in range(count)]
