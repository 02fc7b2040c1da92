"""The API's description, held against what a hub takes and replies."""

import json
import re
from collections import Counter

import pytest
from jsonschema import Draft202012Validator

from description import Description
from hub import Reply, wait_until
from units import Unit
from wire import Socket

RESULT_TYPES = ["application/x-ndjson", "text/csv", "application/vnd.apache.parquet"]
PRICE = {"amount": 3, "currency": "EUR", "per": "month"}
TERMS = {
    "stream": "heat",
    "consumer": "university",
    "fields": ["temp", "energy"],
    "purpose": "research",
    "history": "all",
    "rights": {"reproduction": True},
    "price": PRICE,
    "quality": {
        "conformity": 98,
        "window": "1s",
        "metrics": {"warm": {"value": "temp", "min": 90}},
    },
    "legal": {"jurisdiction": "Vienna"},
}
STREAM = {
    "owner": "estate",
    "topic": "estate/heat/{device}",
    "time": {"zone": "Europe/London"},
    "every": "10s",
    "fields": {
        "temp": {"type": "float", "unit": "degC", "max": 100},
        "energy": {"kind": "counter"},
        "lat": "float",
        "lon": None,
    },
    "infer": True,
    "keep": {"raw": "400d"},
    "invalid": None,
    "offer": {"tags": ["energy"], "price": PRICE, "area": {"lat": 53.4, "lon": -3, "radius": 900}},
}
# One of each kind, in the order in which they must be put.
DOCUMENTS = {
    "parties/university": {"topics": ["university/#"], "limits": {"connections": 10}},
    "purposes/research": {"owner": "estate", "text": "A study", "mandatory": ["energy"]},
    "streams/heat": STREAM,
    "subjects/resident7": {"devices": [{"stream": "heat", "device": "flat1"}]},
    "contracts/study": TERMS,
    "processes/doubled": {"input": "heat", "function": "double"},
    "rules/too_warm": {"input": ["heat"], "when": "temp > 30", "fields": {"temp": "temp"}},
    "models/levels": {"method": "kmeans", "query": "SELECT ts, device, temp FROM heat"},
    "links/far": {"out": ["estate/#"], "username": "admin"},
    "watches/meters": {"metric": "publishers", "topic": "estate/#"},
    "notes/serviced": {"text": "The boiler was serviced"},
    "policies/nights": {"effect": "alert", "actions": "erase", "unless": {"days": ["mon-fri"]}},
    "storlets/copy": {"script": "#!/bin/sh\ncat", "parameters": {"lines": 10}},
    "buckets/photos": {"meta": {"floor": "number"}, "access": {"estate": {"storlet": "copy"}}},
}


class Tour:
    """Checks each request and reply, and notes which of the described replies it has had."""

    def __init__(self, hub, description, seen):
        self.hub, self.description, self.seen = hub, description, seen

    def __call__(self, method, path, body=None, token=None, **headers):
        body = json.dumps(body) if isinstance(body, dict | list) else body
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        self.description.check_request(method, path, body, named)
        reply = self.hub.request(method, path, body, token, **headers)
        assert reply.status < 400, reply.body
        media_type = self.description.check_reply(method, path, reply)
        operation = self.description.find(method, path)
        self.seen.add((operation["operationId"], str(reply.status), media_type))
        return reply

    def items(self, path, **options):
        """There must be some, or their shape would go unchecked."""
        return wait_until(lambda: self("GET", path, **options).json["items"], path)


def described_replies(description):
    return {
        (operation["operationId"], status, media_type)
        for _, _, operation in description.operations
        for status, reply in operation["responses"].items()
        for media_type in reply.get("content", [None])
        if status != "default"
    }


@pytest.fixture(scope="module")
def document(shared_hub):
    return shared_hub.succeed("GET", "/v1/openapi.json", token="").json


@pytest.fixture(scope="module")
def description(document):
    return Description(document)


def visit_hub(tour):
    for path in ["/", "/console/index.html", "/healthz", "/ping", "/me", "/v1/openapi.json"]:
        tour("GET", path, token="")
    tour("GET", "/me", Accept="text/html")
    for path in ["/metrics", "/v1/caller", "/v1/ports", "/v1/audit/verify"]:
        tour("GET", path)


def put_documents(tour, far):
    tour("PUT", "/v1/parties/estate", "topics: [estate/#]", Content_Type="application/yaml")
    ends = {"url": f"mqtt://127.0.0.1:{far.mqtt_port}", "password": far.token}
    for path, body in DOCUMENTS.items():
        token = issue(tour, "estate") if path == "contracts/study" else None
        made = tour("PUT", f"/v1/{path}", body | (ends if path == "links/far" else {}), token)
        tour("PUT", f"/v1/{path}", made.json, token)
    tour("POST", "/v1/notes", {"text": "A meter was swapped", "topic": "estate/#"})
    tour.items("/v1/notes?since=1h")


def issue(tour, party, **terms):
    return tour("POST", f"/v1/parties/{party}/tokens", terms or None).json["token"]


def visit_credentials(tour):
    issue(tour, "estate", username="flat1", publish=["estate/heat/flat1"], expires="1d")
    files = {"acl": "user meter\ntopic write estate/#\ntopic read other/#", "certificates": True}
    tour("POST", "/v1/parties/estate/mosquitto", files)
    *_, one, another = tour.items("/v1/parties/estate/tokens")
    tour.items("/v1/tokens")
    tour("DELETE", f"/v1/parties/estate/tokens/{one['id']}")
    tour("DELETE", f"/v1/tokens/{another['id']}")


def visit_readings(tour):
    path = "/v1/streams/heat/readings"
    readings = [{"temp": 20 + n, "energy": n, "lat": 53.4, "lon": -3, "rssi": 1} for n in range(40)]
    assert tour("POST", f"{path}?device=flat1&report=all", [*readings, {"temp": 101}]).json[
        "errors"
    ]
    table = "time,temp\n2026-03-01 10:00,21\n2026-03-01 11:00,22\nnever,23\n"
    for query in ["zone=UTC", "dry-run=true"]:
        tour("POST", f"/v1/streams/old/readings?{query}", table, Content_Type="text/csv")
    for path in ["/api/v2/write?bucket=home&precision=s", "/write?db=home"]:
        tour("POST", path, "weather temp=4", Content_Type="text/plain")
    for floor in [1, 2]:
        tour("PUT", "/v1/streams/heat/devices?device=flat2", {"floor": floor})
    tour.items("/v1/streams/heat/devices?limit=10")
    tour("POST", "/v1/streams/old/reprocess", {"since": "all"})
    tour("POST", "/v1/flush")
    for accept in ["application/json", *RESULT_TYPES]:
        tour("GET", "/v1/sql?q=FROM+heat", Accept=accept)
        tour("POST", "/v1/sql", {"sql": "FROM heat"}, Accept=accept)


def visit_contract(tour, provider, consumer):
    path = "/v1/contracts/study"
    tour.items("/v1/offers?q=heat&tag=energy&limit=5", token=consumer)
    tour("POST", f"{path}/preview", {"terms": TERMS, "limit": 3}, provider)
    for accept in RESULT_TYPES:
        tour("POST", f"{path}/preview", None, provider, Accept=accept)
    revision = tour("GET", path).json["status"]["revision"]
    tour("POST", f"{path}/accept", {"revision": revision}, consumer)
    tour("PUT", path, TERMS | {"where": "temp > 0"}, consumer)
    tour("POST", f"{path}/reject", {"reason": "As it was"}, provider)
    tour.hub.post("heat", {"temp": 21, "energy": 50}, "flat1")
    wait_until(lambda: tour.items(f"{path}/statements?first=1")[0]["violations"], "a violation")
    assert tour("GET", f"{path}/quality?from=1h&limit=1000").json["windows"]
    tour.items(f"{path}/revisions")
    tour("GET", f"{path}/export?rows=10", token=consumer)
    tour("GET", f"{path}/export?stream=heat&resolution=hour", token=consumer)
    for accept in ["application/yaml", "application/json"]:
        tour("GET", f"{path}/odcs", Accept=accept)
    tour("PUT", "/v1/offers/heat/rating", {"stars": 5}, consumer)
    tour("GET", "/v1/offers/heat", token=consumer)
    tour.items("/v1/recommendations?limit=5")
    for verb in ["suspend", "resume"]:
        tour("POST", f"{path}/{verb}", {"reason": "Maintenance"}, provider)


def visit_subject(tour, consumer):
    path = "/v1/subjects/resident7"
    tour("PUT", "/v1/streams/heat", STREAM | {"personal": True})
    table = "subject,stream,device\nresident8,heat,flat2\n"
    tour("POST", "/v1/subjects?dry_run=true", table, Content_Type="text/csv")
    token = tour("POST", f"{path}/link", {"expires": "1d"}).json["token"]
    for body in [None, {"fields": []}]:
        tour("PUT", f"{path}/consents/research", body, token)
    tour("GET", f"{path}/consents/research", token=token)
    tour.items(f"{path}/consents", token=token)
    tour.items("/v1/offers", token=consumer)
    tour("POST", "/v1/sql", {"sql": "FROM study"}, consumer)
    tour.items(f"{path}/readers", token=token)
    for accept in ["application/json", *RESULT_TYPES]:
        tour("GET", f"{path}/readings?resolution=hour", token=token, Accept=accept)
    tour("DELETE", f"{path}/consents/research", token=token)
    for body in [{"dry_run": True}, None]:
        tour("POST", f"{path}/erase", body, token)
    tour.items(f"{path}/erasures", token=token)
    tour("DELETE", f"{path}/link")


def visit_computing(tour):
    rule = {"kind": "rule"} | DOCUMENTS["rules/too_warm"]
    assert tour("POST", "/v1/try", {"document": rule, "since": "all"}).json["outputs"]
    tour("PUT", "/v1/models/levels", DOCUMENTS["models/levels"] | {"clusters": 3})
    wait_until(lambda: "groups" in tour("GET", "/v1/models/levels").json["status"], "a fit")
    with Unit(tour.hub, "worker"):
        tour.items("/v1/units")


def visit_network(tour, far_tour):
    with Socket(tour.hub) as client:
        client.publish("estate/door", [b"1"])
        client.subscribe("estate/heat/#", 0)
        for side in ["topics", "publishers", "subscribers"]:
            tour.items(f"/v1/indicators/{side}?topic=estate/%23")
        assert tour("GET", "/v1/why?topic=estate/heat/flat1").json["receivers"]
    for name in ["json", "graphml"]:
        tour("GET", f"/v1/topology?format={name}")
    [peer] = far_tour.items("/v1/peers")
    far_tour("DELETE", f"/v1/peers/{peer['id']}")


def visit_objects(tour):
    path = "/v1/objects/photos/north/1.txt"
    for kind in ["text/plain", "application/octet-stream"]:
        tag = tour("PUT", path, "words", Content_Type=kind, X_Meta_Floor="3").headers["ETag"]
        for headers in [{}, {"Range": "bytes=0-1"}, {"If_None_Match": tag}]:
            tour("GET", path, **headers)
    tour.items("/v1/objects/photos?prefix=north&limit=1")
    tour.items("/v1/search?q=floor=3&bucket=photos")
    tour.items("/v1/search?q=temp>0")
    tour("DELETE", path, If_Match=tag)


def get_documents(tour):
    for path in DOCUMENTS:
        tour("GET", f"/v1/{path}")
        tour.items(f"/v1/{path.split('/')[0]}")


def delete_documents(tour, consumer):
    tour("POST", "/v1/contracts/study/terminate", token=consumer)
    for path in reversed(DOCUMENTS):
        tour("DELETE", f"/v1/{path}")


def test_every_described_reply_is_given_and_is_as_described(hubs, description):
    seen = set()
    tour, far_tour = (Tour(hub, description, seen) for hub in hubs("near", "far"))
    visit_hub(tour)
    put_documents(tour, far_tour.hub)
    visit_credentials(tour)
    visit_readings(tour)
    provider, consumer = issue(tour, "estate"), issue(tour, "university")
    visit_contract(tour, provider, consumer)
    visit_computing(tour)
    visit_network(tour, far_tour)
    visit_objects(tour)
    get_documents(tour)
    visit_subject(tour, consumer)
    delete_documents(tour, consumer)
    assert seen == described_replies(description)


def test_a_streams_status_names_the_unit_that_a_field_is_converted_to(shared_hub, description):
    fields = {"speed": {"unit": "km/h", "convert": "si"}, "load": {"unit": "kg"}}
    shared_hub.declare("trucks", fields=fields)
    shared_hub.post("trucks", {"speed": 36, "load": 1})
    reply = shared_hub.succeed("GET", "/v1/streams/trucks")
    description.check_reply("GET", "/v1/streams/trucks", reply)
    assert reply.json["status"]["fields"] == {
        "speed": {"type": "float", "unit": "m/s"},
        "load": {"type": "float"},
    }


@pytest.mark.parametrize(
    ("status", "method", "path", "options"),
    [
        (400, "POST", "/v1/sql", {"body": {"sql": "SELEC"}}),
        (400, "POST", "/write", {"body": "no fields"}),
        (401, "GET", "/v1/caller", {"token": ""}),
        (404, "GET", "/v1/streams/absent", {}),
        (404, "GET", "/v2", {}),
        (405, "DELETE", "/v1/sql", {}),
        (413, "POST", "/v1/flush", {"body": " " * 2000}),
        (415, "POST", "/v1/streams/any/readings", {"body": "{}", "Content_Encoding": "br"}),
    ],
)
def test_errors_are_as_described(shared_hub, description, status, method, path, options):
    reply = shared_hub.request(method, path, **options)
    assert reply.status == status
    assert description.check_reply(method, path, reply) == "application/problem+json"


@pytest.mark.parametrize(
    ("status", "change", "words"),
    [
        (200, {"extra": 1}, "'extra' was unexpected"),
        (200, {"admin": "yes"}, "not of type 'boolean'"),
        (200, {"expires": "soon"}, "expires"),
        (201, {}, "the status is not described"),
    ],
)
def test_a_reply_that_differs_is_noticed(shared_hub, description, status, change, words):
    real = shared_hub.succeed("GET", "/v1/caller")
    altered = Reply(status, real.headers, json.dumps(real.json | change).encode())
    with pytest.raises(AssertionError, match=words):
        description.check_reply("GET", "/v1/caller", altered)


def test_the_description_is_fit_for_a_generator(document, description):
    schemas = document["components"]["schemas"]
    for schema in schemas.values():
        Draft202012Validator.check_schema(schema)
    text = json.dumps(document)
    assert set(re.findall(r'"#/components/schemas/(\w+)"', text)) <= schemas.keys()
    assert '"additionalProperties": false' not in text
    names = Counter(operation["operationId"] for _, _, operation in description.operations)
    assert all(count == 1 and name.isalnum() for name, count in names.items())


@pytest.mark.parametrize("path", DOCUMENTS)
def test_a_kinds_keys_are_those_that_the_hub_takes_in_its_order(shared_hub, document, path):
    put = document["paths"][f"/v1/{path.split('/')[0]}/{{name}}"]["put"]
    name = put["requestBody"]["content"]["application/json"]["schema"]["$ref"].split("/")[-1]
    schema = document["components"]["schemas"][name]
    common = {"kind", "name", "owner", "status"}
    known = shared_hub.request("PUT", f"/v1/{path}", {"unheard_of": 1}).detail.split("here: ")[1]
    assert [key for key in schema["properties"] if key not in common] == [
        key for key in known.split(", ") if key not in common
    ]
    assert all("type" in each for each in schema["properties"].values())

    required = schema.get("required", [])
    example = DOCUMENTS[path] | {"url": "mqtt://127.0.0.1:1"}
    for key in required:
        others = {each: example[each] for each in required if each != key}
        assert f'"{key}" is missing' in shared_hub.request("PUT", f"/v1/{path}", others).detail
