"""How the console is served. What it does is tested in a browser, in console/tests."""

import re

import pytest


@pytest.mark.parametrize("page", ["/", "/me"])
def test_a_page_and_all_that_it_names_come_from_the_hub_under_one_policy(shared_hub, page):
    reply = shared_hub.succeed("GET", page, token="", Accept="text/html,*/*")
    assert reply.headers["Content-Type"] == "text/html; charset=utf-8"
    policy = reply.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy
    assert reply.headers["Referrer-Policy"] == "no-referrer"
    types = []
    for name in re.findall(r'(?:src|href)="([^"]*)"', reply.body.decode()):
        file = shared_hub.succeed("GET", f"/{name}", token="")
        assert file.body and file.headers["Content-Security-Policy"] == policy
        types.append(file.headers.get_content_type())
    assert sorted(types) == ["image/svg+xml", "text/css", "text/javascript"]


@pytest.mark.parametrize("path", ["/console/", "/console/absent.js", "/console/..%2Fadmin.token"])
def test_there_are_no_other_files(shared_hub, path):
    assert shared_hub.request("GET", path, token="").status == 404


def test_a_private_link_outside_a_browser_explains_itself_in_text(shared_hub):
    reply = shared_hub.succeed("GET", "/me", token="", Accept="*/*")
    assert reply.headers.get_content_type() == "text/plain"
    assert b"weir subject withdraw" in reply.body


def test_a_token_tells_whose_it_is(shared_hub):
    own = shared_hub.succeed("GET", "/v1/caller").json
    assert (own["party"], own["admin"], own["expires"]) == ("admin", True, None)
    shared_hub.add_party("estate")
    made = shared_hub.succeed("POST", "/v1/parties/estate/tokens", {"expires": "1h"}).json
    other = shared_hub.succeed("GET", "/v1/caller", token=made["token"]).json
    assert (other["party"], other["admin"], other["expires"]) == ("estate", False, made["expires"])
