"""The clients of S3 and Swift against a server that answers from a script: faults that the real
ones, in tests/interop, do not make on demand."""

import hashlib
import json
import ssl
import threading
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from hub import PATIENCE, wait_until
from storing import Probe

SECRET = "do-not-show-me"
SILENCE = "says nothing until the test ends"
HANG_UP = "closes the connection"


def reply(status, body="", **headers):
    """A header that is None is left out."""
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return status, body.encode(), {"content-length": len(body), "x-trans-id": "tx1"} | named


def stored(body):
    return reply(201, etag=hashlib.md5(body.encode()).hexdigest())


def fault(status, code, **headers):
    return reply(
        status, f"<Error><Code>{code}</Code><Message>{SECRET}</Message></Error>", **headers
    )


def listing(inside):
    return reply(200, f"<ListBucketResult>{inside}</ListBucketResult>")


def page(keys, token=None):
    entries = "".join(f"<Contents><Key>{key}</Key><Size>1</Size></Contents>" for key in keys)
    more = f"<NextContinuationToken>{token}</NextContinuationToken>" if token else ""
    return listing(f"{entries}<IsTruncated>{str(bool(token)).lower()}</IsTruncated>{more}")


def swift_page(*keys):
    return reply(200, json.dumps([{"name": key, "bytes": 1} for key in keys]))


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def serve(self):
        mock = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path == "/auth":
            mock.sign_ins += 1
            step = reply(200, x_storage_url=mock.storage_url, x_auth_token=f"t{mock.sign_ins}")
        else:
            seen = {"path": self.path, "headers": self.headers, "peer": self.client_address}
            mock.requests.append(SimpleNamespace(body=body, **seen))
            step = mock.script[min(len(mock.requests), len(mock.script)) - 1]
        if step == SILENCE:
            mock.ended.wait(PATIENCE)
        self.close_connection = True
        if step not in (SILENCE, HANG_UP):
            with suppress(ConnectionError):
                self.answer(*step)

    def answer(self, status, body, headers):
        self.send_response(status)
        for name, value in headers.items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
        self.close_connection = headers["content-length"] != len(body)

    do_GET = do_PUT = do_DELETE = serve

    def log_message(self, *_):
        pass


class Mock(ThreadingHTTPServer):
    def __init__(self, script, identity):
        """The script's last step is repeated."""
        super().__init__(("127.0.0.1", 0), Handler)
        self.script, self.requests, self.sign_ins = script, [], 0
        self.ended = threading.Event()
        if identity:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(identity.certificate, identity.key)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.origin = f"http{'s' if identity else ''}://127.0.0.1:{self.server_port}"
        self.storage_url = f"{self.origin}/v1/account"
        self.environment = {
            "AWS_ENDPOINT_URL": self.origin,
            "AWS_ACCESS_KEY_ID": "id",
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "ST_AUTH": f"{self.origin}/auth",
            "ST_USER": "account:user",
            "ST_KEY": SECRET,
        }
        threading.Thread(target=self.serve_forever, args=[0.01]).start()

    def __exit__(self, *_):
        self.ended.set()
        self.shutdown()
        self.server_close()


@pytest.fixture
def start():
    with ExitStack() as stack:

        def start(scheme, *script, identity=None, **variables):
            mock = stack.enter_context(Mock(script, identity))
            variables = {name: text.format(mock.origin) for name, text in variables.items()}
            probe = Probe(f"{scheme}://lake", mock.environment | variables)
            return mock, stack.enter_context(probe)

        yield start


both = pytest.mark.parametrize("scheme", ["s3", "swift"])


@both
def test_an_upload_is_sent_whole_again_until_it_is_taken(start, scheme):
    mock, probe = start(scheme, reply(503), HANG_UP, reply(429), stored("content"))
    probe.do("put", "k", body="content")
    assert [request.body for request in mock.requests] == [b"content"] * 4


@both
def test_tries_come_to_an_end(start, scheme):
    mock, probe = start(scheme, fault(500, "InternalError"))
    message = probe.fail("busy", "get", "k")
    assert f"{mock.origin} answered 500" in message and SECRET not in message
    assert len(mock.requests) == 6


@both
def test_a_body_that_is_cut_short_leaves_no_trace(start, scheme, tmp_path):
    cut = reply(200, "a long start of something", content_length=100)
    _, probe = start(scheme, cut, reply(200, "whole"), cut, reply(200, "whole"))
    assert probe.do("get", "k") == "whole"
    assert probe.do("get_file", "k", path=str(tmp_path / "file")) == "whole"


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (reply(200, "0123"), "not the part that was asked for"),
        (reply(206, "01", content_range="bytes 0-1/4"), "not the part that was asked for"),
        (reply(206, "23", content_length=None), "does not say how long it is"),
        (reply(400, "x" * (9 << 20)), "the reply passes"),
        (reply(206, **{f"h{i}": "x" * 1000 for i in range(70)}), "headers pass"),
        (reply(307, location="/elsewhere"), "redirects are not followed"),
        (fault(403, "SignatureDoesNotMatch"), "check AWS_SECRET_ACCESS_KEY"),
        (fault(400, "ExpiredToken"), "renew AWS_SESSION_TOKEN"),
        (fault(400, "IllegalLocationConstraintException"), "check AWS_REGION"),
        (fault(301, "PermanentRedirect", x_amz_bucket_region="eu-west-3"), "is in eu-west-3"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_lasting_fault_is_named_and_not_tried_again(start, answer, cause):
    mock, probe = start("s3", answer)
    message = probe.fail("io", "get_range", "k", offset=2, length=2)
    assert cause in message and SECRET not in message
    assert len(mock.requests) == 1


@both
def test_a_404_from_something_else_is_not_absence(start, scheme):
    _, probe = start(scheme, reply(404, "no such backend", x_trans_id=None))
    for verb, key in [("get", "k"), ("delete", "k"), ("list", ""), ("prepare", "")]:
        assert "answered 404" in probe.fail("io", verb, key)


def test_an_error_in_the_body_of_a_200_is_no_success(start):
    script = [fault(200, "InternalError"), stored("1"), fault(200, "AccessDenied")]
    mock, probe = start("s3", *script)
    probe.do("put", "k", body="1")
    assert len(mock.requests) == 2
    assert "AccessDenied" in probe.fail("io", "delete", "k")


def test_s3_may_deny_an_upload_by_mistake(start):
    _, probe = start("s3", fault(403, "AccessDenied"), stored("1"), fault(403, "AccessDenied"))
    probe.do("put", "k", body="1")
    assert "may not do this" in probe.fail("io", "put", "k", body="1")


def test_s3_is_given_a_checksum_and_the_region_of_a_new_bucket(start):
    script = [fault(404, "NoSuchBucket"), fault(400, "XAmzContentSHA256Mismatch"), reply(200)]
    variables = {"AWS_DEFAULT_REGION": "eu-west-3", "AWS_ENDPOINT_URL_S3": "{}/below/"}
    mock, probe = start("s3", *script, **variables)
    probe.do("prepare")
    _, _, made = mock.requests
    assert made.path == "/below/lake"
    assert b"<LocationConstraint>eu-west-3<" in made.body
    assert made.headers["x-amz-content-sha256"] == hashlib.sha256(made.body).hexdigest()


def test_swift_must_confirm_the_checksum_and_the_version(start):
    superseded = (202, *stored("1")[1:])
    mock, probe = start("swift", stored("other"), reply(422), superseded, stored("1"))
    probe.do("put", "k", body="1")
    assert [each.headers["etag"] for each in mock.requests] == [hashlib.md5(b"1").hexdigest()] * 4


def test_swift_signs_in_again_when_its_token_expires(start):
    mock, probe = start("swift", reply(200, "1"), reply(401), *[reply(200, "2")] * 2, reply(401))
    assert [probe.do("get", "k") for _ in range(3)] == ["1", "2", "2"]
    assert "answered 401" in probe.fail("io", "get", "k")
    tokens = [request.headers["x-auth-token"] for request in mock.requests]
    assert tokens == ["t1", "t1", "t2", "t2", "t2", "t3"]
    assert all(request.headers["x-newest"] == "true" for request in mock.requests)


def test_a_listing_of_s3_goes_on_past_faults_empty_pages_and_what_is_no_key(start):
    script = [page(["a+1", "folder/"], "x/1="), reply(503), page([], "y"), page(["../b", "c"])]
    mock, probe = start("s3", *script)
    assert probe.do("list").split() == ["a+1", "c"]
    assert "?continuation-token=x%2F1%3D&" in mock.requests[2].path


def test_a_listing_of_swift_ends_only_with_an_empty_page(start):
    mock, probe = start("swift", swift_page("a&"), reply(503), swift_page("b/", "c"), reply(204))
    assert probe.do("list").split() == ["a&", "c"]
    assert mock.requests[2].path.endswith("&marker=a%26")


@pytest.mark.parametrize(
    ("scheme", "answer", "cause"),
    [
        ("s3", page(["a/1"], "again"), "repeats a page"),
        ("s3", page(["b/1"]), "another folder"),
        ("s3", reply(200, "<html>Welcome</html>"), "not a listing"),
        ("s3", listing("<IsTruncated>true</IsTruncated>"), "not a listing"),
        ("s3", listing("<Contents/><IsTruncated>false</IsTruncated>"), "not a listing"),
        ("s3", reply(200, "<!DOCTYPE x []>" + page([])[1].decode()), "not a listing"),
        ("swift", swift_page("a/1"), "repeats a page"),
        ("swift", reply(200, "{}"), "not a listing"),
        ("swift", reply(200, '[{"name": "a/1"}]'), "not a listing"),
    ],
)
def test_a_bad_listing_is_not_taken_for_a_short_one(start, scheme, answer, cause):
    _, probe = start(scheme, answer)
    assert cause in probe.fail("io", "list", "a/")


@both
def test_one_connection_serves_many_requests_and_loopback_has_no_proxy(start, scheme):
    mock, probe = start(scheme, reply(200, "1"), http_proxy="{}", no_proxy="")
    for _ in range(3):
        probe.do("get", "k")
    assert len({request.peer for request in mock.requests}) == 1
    assert mock.requests[0].path.startswith("/")


@both
@pytest.mark.parametrize("script", [[SILENCE], [reply(503), reply(503), SILENCE]])
def test_cancelling_ends_a_request_or_a_pause(start, scheme, script):
    mock, probe = start(scheme, *script)
    probe.send("get", "k")
    wait_until(lambda: mock.requests)
    probe.cancel()
    code, message = probe.answer(patience=25)  # before it would count as stalled
    assert code == "busy" and "cancelled" in message


@pytest.mark.parametrize(("scheme", "variable"), [("s3", "AWS_CA_BUNDLE"), ("swift", "OS_CACERT")])
def test_a_certificate_must_be_trusted(start, scheme, variable, authority, other_authority):
    options = {"identity": authority.issue("store")}
    _, probe = start(scheme, reply(200, "1"), **options, **{variable: str(authority.path)})
    assert probe.do("get", "k") == "1"
    mock, probe = start(scheme, reply(200), **options, **{variable: str(other_authority.path)})
    assert "certificate is not trusted" in probe.fail("io", "get", "k")
    assert not mock.requests and not mock.sign_ins


def test_a_token_from_https_is_not_sent_in_the_clear(start, authority):
    plain, _ = start("swift", reply(200))
    mock, probe = start("swift", identity=authority.issue("store"), OS_CACERT=str(authority.path))
    mock.storage_url = plain.storage_url
    assert "gave an address without it" in probe.fail("io", "get", "k")
    assert not plain.requests


@pytest.mark.parametrize(
    ("scheme", "variables", "cause"),
    [
        ("s3", {"AWS_SECRET_ACCESS_KEY": ""}, "S3 needs AWS_SECRET_ACCESS_KEY in"),
        ("s3", {"AWS_SECRET_ACCESS_KEY": f"{SECRET}\r"}, "AWS_SECRET_ACCESS_KEY has a line break"),
        ("s3", {"AWS_ENDPOINT_URL": ""}, "needs AWS_REGION"),
        ("s3", {"AWS_REGION": "eu west"}, "AWS_REGION must be like"),
        ("s3", {"AWS_ENDPOINT_URL": "127.0.0.1:9000"}, "AWS_ENDPOINT_URL must be like"),
        ("s3", {"AWS_ENDPOINT_URL": f"http://id:{SECRET}@127.0.0.1"}, "cannot have"),
        ("s3", {"AWS_CA_BUNDLE": "/absent"}, "AWS_CA_BUNDLE: cannot read /absent"),
        ("swift", {"ST_AUTH": "", "ST_KEY": ""}, "Swift needs ST_AUTH and ST_KEY in"),
        ("swift", {"ST_AUTH": f"http://user:{SECRET}@127.0.0.1"}, "ST_AUTH cannot have"),
    ],
)
def test_a_bad_variable_is_named_and_not_repeated(start, scheme, variables, cause):
    _, probe = start(scheme, **variables)
    code, message = probe.opening
    assert code == "invalid" and cause in message and SECRET not in message
