"""Certificates: the hub's, its clients', and their reloading."""

import http.client
import json
import ssl

import pytest
from cryptography.hazmat.primitives.asymmetric import ed25519, rsa

import doors
from authority import Authority
from doors import TLS_DOORS, listen_flags
from hub import ANY_PORTS, PATIENCE, weir
from wire import Socket

ALL_TLS_DOORS = [*TLS_DOORS, "https"]


def start(hub, authority, identity, *flags, **options):
    hub.tls = authority.context()
    return hub.start(*listen_flags(*ALL_TLS_DOORS), *identity.flags, *flags, **options)


def shown(hub):
    """The certificates that its doors show."""
    found = set()
    for door in ALL_TLS_DOORS:
        with doors.connect_bare(hub, door) as connection:
            found.add(connection.getpeercert(binary_form=True))
    return found


def gets_in(hub, tls, door="mqtts"):
    try:
        with Socket(hub, door=door, tls=tls):
            return True
    except ssl.SSLError as refusal:
        assert "ALERT" in refusal.reason
        return False


def https(hub):
    return http.client.HTTPSConnection(
        "127.0.0.1", hub.ports["https"], timeout=PATIENCE, context=hub.tls
    )


def status_of(connection, path, **headers):
    connection.request("GET", path, headers=headers)
    reply = connection.getresponse()
    reply.read()
    return reply.status


@pytest.mark.parametrize("need", ["required", "optional"])
def test_client_certificates(new_hub, authority, other_authority, need):
    flags = ["--tls-client-ca", authority.path, "--tls-client-certs", need]
    hub = start(new_hub, authority, authority.issue("hub"), *flags)
    for door in TLS_DOORS:
        assert gets_in(hub, authority.context(authority.issue("meter")), door)
        assert gets_in(hub, authority.context(), door) == (need == "optional")
    assert gets_in(hub, authority.context(authority.issue()))
    for identity, report in [
        (other_authority.issue("meter"), "unable to get local issuer certificate"),
        (authority.issue("meter", days=-1), "certificate has expired"),
    ]:
        assert not gets_in(hub, authority.context(identity))
        assert f"its certificate is refused: {report}" in hub.output
    with pytest.raises(OSError):
        Socket(hub, door="mqtts", tls=authority.context(authority.issue("meter\0.other")))
    assert "its common name is not plain text" in hub.output
    assert status_of(https(hub), "/healthz") == 200


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_a_session_is_resumed_only_where_no_certificate_is_asked_for(
    secure_hub, new_hub, authority, version
):
    def resumes(hub):
        tls = authority.context(authority.issue("meter"))
        tls.maximum_version = version
        with Socket(hub, door="mqtts", tls=tls) as first:
            session = first.socket.session
        with doors.connect_bare(hub, "mqtts", tls, session=session) as second:
            return second.session_reused

    assert resumes(secure_hub)
    strict = start(new_hub, authority, authority.issue("hub"), "--tls-client-ca", authority.path)
    assert not resumes(strict)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("door", ALL_TLS_DOORS)
def test_tls_before_1_2_is_refused(secure_hub, authority, door):
    old = authority.context()
    old.set_ciphers("ALL:@SECLEVEL=0")
    old.minimum_version = old.maximum_version = ssl.TLSVersion.TLSv1_1
    with pytest.raises(OSError, match="PROTOCOL_VERSION|EOF|reset"):
        doors.connect_bare(secure_hub, door, old)


def test_a_reload_changes_the_certificate_and_drops_no_connection(new_hub, authority, tmp_path):
    files = authority.issue("first")
    hub = start(new_hub, authority, files)
    web, bearer = https(hub), {"Authorization": f"Bearer {hub.token}"}
    assert status_of(web, "/v1/parties") == 401
    assert status_of(web, "/v1/parties", **bearer) == 200
    intermediate = Authority(tmp_path, "Intermediate", parent=authority)
    with Socket(hub, door="mqtts") as early, Socket(hub, door="wss") as early_websocket:
        for key in [rsa.generate_private_key(65537, 2048), ed25519.Ed25519PrivateKey.generate()]:
            successor = intermediate.issue("next", key=key)
            successor.copy_to(files)
            assert "reloaded the settings" in hub.reload()
            assert shown(hub) == {successor.der}
        assert early.publish("a/b", [{}]) == early_websocket.publish("a/b", [{}]) == [0]
    assert status_of(web, "/v1/parties", **bearer) == 200
    assert web.sock.getpeercert(binary_form=True) == files.der


def test_a_bad_reload_keeps_the_old_certificate(new_hub, authority):
    files, good, other = authority.issue("hub"), authority.issue("hub"), authority.issue("hub")
    good.copy_to(files)
    hub = start(new_hub, authority, files)
    pem, key = other.certificate.read_bytes(), other.key.read_bytes()
    expired, locked = authority.issue("hub", days=-1), authority.issue("hub", passphrase=b"word")
    weak = authority.issue("hub", key=rsa.generate_private_key(65537, 1024))
    for certificate, private_key, report in [
        (pem, good.key.read_bytes(), "is not the key of the first certificate"),
        (b"", key, "holds no certificate in PEM"),
        (other.der, key, "holds no certificate in PEM"),
        (pem + pem[:200], key, "a certificate in it is damaged"),
        (pem, key[:100], "holds no whole private key"),
        (locked.certificate.read_bytes(), locked.key.read_bytes(), "has a passphrase"),
        (expired.certificate.read_bytes(), expired.key.read_bytes(), "has expired"),
        (weak.certificate.read_bytes(), weak.key.read_bytes(), "key too small"),
    ]:
        files.certificate.write_bytes(certificate)
        files.key.write_bytes(private_key)
        reports = hub.reload()
        assert "the old settings hold" in reports and report in reports
        assert shown(hub) == {good.der}
    assert key.splitlines()[1].decode() not in hub.output


def test_one_file_may_hold_both_and_be_as_windows_saves_it(new_hub, authority):
    files = authority.issue("hub")
    both = files.key.read_text() + files.certificate.read_text()
    files.certificate.write_text(both, "utf-8-sig", newline="\r\n")
    files.key = files.certificate
    assert shown(start(new_hub, authority, files)) == {files.der}


def test_a_reload_changes_which_clients_are_trusted(new_hub, authority, other_authority):
    trusted = authority.write(authority.path.read_bytes())
    hub = start(new_hub, authority, authority.issue("hub"), "--tls-client-ca", trusted)
    ours, theirs = (authority.context(each.issue("meter")) for each in [authority, other_authority])
    assert (gets_in(hub, ours), gets_in(hub, theirs)) == (True, False)
    trusted.write_bytes(other_authority.path.read_bytes())
    hub.reload()
    assert (gets_in(hub, ours), gets_in(hub, theirs)) == (False, True)


def test_a_bad_certificate_stops_the_start_and_an_old_one_is_warned_of(
    new_hub, authority, tmp_path
):
    flags = ["--tls-cert", "absent.pem", "--tls-key", "absent.pem", *listen_flags("mqtts")]
    assert "absent.pem" in weir("serve", *ANY_PORTS, *flags, status=1, cwd=tmp_path).stderr
    assert not (tmp_path / "weir-data").exists()
    assert "has expired" in start(new_hub, authority, authority.issue("hub", days=-1)).output


def test_large_bodies_pass_through_https(secure_hub):
    web, bearer = https(secure_hub), {"Authorization": f"Bearer {secure_hub.token}"}
    readings = [{"n": n, "note": "x" * 1000} for n in range(5000)]
    web.request("POST", "/v1/streams/secure/readings", json.dumps(readings), bearer)
    assert json.load(web.getresponse())["stored"] == 5000
    web.request("POST", "/v1/sql", json.dumps({"sql": "SELECT note FROM secure"}), bearer)
    assert json.load(web.getresponse())["rows"] == [["x" * 1000]] * 5000


def test_commands_take_an_https_url(secure_hub, authority, other_authority):
    url = ["--url", f"https://127.0.0.1:{secure_hub.ports['https']}"]
    secure_hub.run("flush", *url, "--ca-file", authority.path)
    secure_hub.run("flush", *url, env={"WEIR_CA_FILE": str(authority.path)})
    for trust in [[], ["--ca-file", other_authority.path], ["--ca-file", "absent.pem"]]:
        assert "cannot trust" in secure_hub.run("flush", *url, *trust, status=1).stderr


def test_commands_know_a_hub_with_only_https_by_its_key(new_hub, authority):
    files = authority.issue("hub", host="127.0.0.2")
    hub = start(new_hub, authority, files, ports=["--mqtt", "none", "--http", "none"])
    assert hub.run("sql", "SELECT 42 AS n", "--format", "csv").stdout == "n\n42\n"
    assert "needs plain MQTT" in hub.run("bench", status=1).stderr
    pin = hub.data / "https.pub"
    former = pin.read_bytes()
    authority.issue("hub", host="127.0.0.2").copy_to(files)
    hub.reload()
    hub.run("flush")
    pin.write_bytes(former)
    assert "pinned" in hub.run("flush", status=1).stderr
    pin.unlink()
    assert "pinned" in hub.run("flush", status=1).stderr
