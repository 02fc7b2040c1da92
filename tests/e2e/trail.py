"""Reading the audit trail, and requests from a second address."""

import http.client
import json

from hub import PATIENCE, Reply

ELSEWHERE = "127.0.0.2"


def entries(hub, token=None, **wanted):
    """Oldest first, each with its columns and the keys of its detail."""
    columns = ["party", "action", "resource", "outcome"]
    where = " AND ".join(f"{column} = '{value}'" for column, value in wanted.items()) or "true"
    rows = hub.sql(f"SELECT {', '.join(columns)}, detail FROM audit WHERE {where}", token)
    found = [dict(zip(columns, row, strict=False)) | json.loads(row[-1]) for row in rows]
    return sorted(found, key=lambda entry: entry["entry"])


def pick(found, *keys):
    return [tuple(entry.get(key) for key in keys) for entry in found]


def query_from_elsewhere(party, sql):
    connection = http.client.HTTPConnection(
        "127.0.0.1", party.hub.http_port, timeout=PATIENCE, source_address=(ELSEWHERE, 0)
    )
    try:
        headers = {"Authorization": f"Bearer {party.token}"}
        connection.request("POST", "/v1/sql", json.dumps({"sql": sql}), headers)
        reply = connection.getresponse()
        return Reply(reply.status, reply.headers, reply.read())
    finally:
        connection.close()
