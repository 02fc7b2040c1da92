import base64
import gzip

import pytest

NOON = 1704110400
V2 = "/api/v2/write?org=any&bucket=site"


def test_a_measurement_is_a_stream_and_a_series_a_device(shared_hub):
    hub = shared_hub
    lines = (
        f"disk,path=/,host=edge,device=sda used=7i,free=0.5 {NOON}000000000\n"
        f"Disk,device=sda,host=edge,path=/ used={2**53 + 1}u {NOON}000001000\n"
        f"uptime seconds=41i 41000000000\n"
    )
    for _ in range(2):
        reply = hub.request(
            "POST",
            V2 + "&precision=ns",
            gzip.compress(lines.encode()),
            token="",
            Authorization=f"Token {hub.token}",
            Content_Encoding="gzip",
        )
        assert (reply.status, reply.body) == (204, b"")
    assert hub.sql("SELECT ts, device, path, used, measurement, bucket, _extra FROM disk") == [
        ["2024-01-01T12:00:00Z", "edge/sda//", "/", 7, None, "site", None],
        [
            "2024-01-01T12:00:00.000001Z",
            "edge/sda//",
            "/",
            None,
            "Disk",
            "site",
            {"used": 2**53 + 1},
        ],
    ]
    assert hub.sql("SELECT DISTINCT device, ts = _received, time FROM uptime") == [
        ["default", True, "1970-01-01T00:00:41Z"]
    ]


@pytest.mark.parametrize(
    ("precision", "time"),
    [("", NOON), ("us", NOON * 10**6), ("ms", NOON * 1000), ("s", NOON), ("h", NOON // 3600)],
)
def test_precision(shared_hub, precision, time):
    shared_hub.succeed(
        "POST", f"/write?db=site&precision={precision}", f"at_{precision}x v=1 {time}"
    )
    assert shared_hub.value(f"SELECT ts FROM at_{precision}x") == "2024-01-01T12:00:00Z"


def test_the_token_may_be_a_password_only_on_these_routes(shared_hub):
    hub = shared_hub
    for token, status in [(hub.token, 204), ("weir_wrong", 401), ("", 401)]:
        basic = "Basic " + base64.b64encode(f"anyone:{token}".encode()).decode()
        for query, headers in [(f"?u=anyone&p={token}", {}), ("", {"Authorization": basic})]:
            assert hub.request("POST", "/write" + query, "in v=1", "", **headers).status == status
            assert hub.request("GET", "/v1/streams" + query, None, "", **headers).status == 401
    assert hub.value('SELECT count(*) FROM "in"') == 2
    ping = hub.request("GET", "/ping", token="")
    assert (ping.status, "X-Influxdb-Version" in ping.headers) == (204, True)


def test_each_party_writes_to_its_own_streams(shared_hub):
    hub = shared_hub
    token = hub.add_party("farm", "farm/#")
    hub.declare("silo", token, device="id", fields={"v": "float"})
    for caller, value in [(None, 1), (token, 2)]:
        hub.succeed("POST", V2, f"cpu v={value}\nsilo,id=s1,kind=tall v={value}", caller)
    tables = ["cpu", "farm_cpu", "silo", "silo_2"]
    assert [hub.sql(f"SELECT device, v FROM {table}") for table in tables] == [
        [["default", 1]],
        [["default", 2]],
        [["s1", 2]],
        [["s1/tall", 1]],
    ]


def test_a_partial_write_stores_the_rest_and_says_so(shared_hub):
    hub = shared_hub
    hub.declare("checked", fields={"v": {"max": 9}})
    reply = hub.request("POST", V2, "checked v=1\nchecked v=\nchecked v=10\nchecked v=2")
    assert (reply.status, reply.json["code"]) == (400, "invalid")
    assert reply.detail == reply.json["message"] == reply.json["error"]
    assert reply.detail.startswith(
        "partial write: 2 of 4 points were not stored, such as 'checked v='"
    )
    assert hub.sql("SELECT v FROM checked") == [[1], [2]]
    assert "maximum" in hub.value("SELECT reason FROM checked_rejects")


def test_a_device_tag_with_no_host_is_the_device(shared_hub):
    shared_hub.succeed("POST", V2, "tagged,room=hall,device=42 v=1")
    columns = "* EXCLUDE (ts, _received, _position)"
    assert shared_hub.sql(f"SELECT {columns} FROM tagged") == [["42", "hall", 1, "site", None]]


def test_very_long_tags_still_tell_series_apart(shared_hub):
    shared_hub.succeed("POST", V2, "\n".join(f"wide,a={'é' * 600},b={n} v=1" for n in range(2)))
    assert shared_hub.value("SELECT count(DISTINCT device) FROM wide") == 2


@pytest.mark.parametrize(
    ("query", "body", "encoding", "status", "cause"),
    [
        ("precision=d", "never v=1", "identity", 400, "precision"),
        ("precision=s", f"never v=1 {NOON}000000000", "identity", 400, "precision"),
        ("", b'never s="\xff"', "identity", 400, "UTF-8"),
        ("", "never v=1", "gzip", 400, "gzip"),
        ("", "never v=1", "br", 415, "gzip"),
        ("", gzip.compress(b"never v=1\n" * 2000000, 1), "gzip", 413, "body"),
        ("", "never v=1\n" + "".join(f"m{n} v=1\n" for n in range(1000)), "identity", 413, "1000"),
    ],
    ids=range(7),
)
def test_a_bad_write_names_its_cause(shared_hub, query, body, encoding, status, cause):
    reply = shared_hub.request("POST", f"/write?{query}", body, Content_Encoding=encoding)
    assert (reply.status, cause in reply.detail) == (status, True), reply.detail
    assert shared_hub.request("GET", "/v1/streams/never").status == 404
