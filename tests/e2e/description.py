"""Holds requests and replies against the API's own description."""

import fnmatch
import json
import re
from contextlib import suppress
from urllib.parse import parse_qsl, urlsplit

import yaml
from jsonschema import Draft202012Validator, FormatChecker
from jsonschema.exceptions import best_match

LOADERS = {
    "application/json": json.loads,
    "application/problem+json": json.loads,
    "application/yaml": yaml.safe_load,
}
FORMATS = FormatChecker(formats=())


@FORMATS.checks("date-time")
def is_time(value):
    return not isinstance(value, str) or re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:]{8}(\.\d+)?Z", value)


def closed(node):
    """Published schemas allow for later keys. Here, a key that is not described is a fault."""
    if isinstance(node, list):
        return [closed(each) for each in node]
    if not isinstance(node, dict):
        return node
    node = {key: closed(value) for key, value in node.items()}
    is_object = "type" in node and "properties" in node
    return node | {"additionalProperties": False} if is_object else node


def pattern_of(path):
    return re.compile(re.sub(r"\{\w+\}", "[^/]+", path.replace("{key}", ".*")))


class Description:
    def __init__(self, document):
        self.document = closed(document)
        self.validator = Draft202012Validator(self.document, format_checker=FORMATS)
        self.operations = [
            (method.upper(), pattern_of(path), operation)
            for path, methods in self.document["paths"].items()
            for method, operation in methods.items()
        ]

    def find(self, method, path):
        """The operation, or None."""
        for its_method, pattern, operation in self.operations:
            if its_method == method and pattern.fullmatch(urlsplit(path).path):
                return operation
        return None

    def validate(self, value, schema, what):
        error = best_match(self.validator.evolve(schema=schema).iter_errors(value))
        assert not error, f"{what}: {error.json_path}: {error.message:.500}"

    def check_content(self, content, media_type, body, what):
        """Returns the described type that it has."""
        media_type = media_type.split(";")[0]
        described = next((each for each in content if fnmatch.fnmatch(media_type, each)), None)
        assert described, f"{what}: {media_type} is not described"
        if described in LOADERS:
            self.validate(LOADERS[described](body), content[described]["schema"], what)
        return described

    def check_reply(self, method, path, reply):
        """Returns the described media type that it has, or None if it has no body."""
        operation = self.find("GET" if method == "HEAD" else method, path)
        what = f"{reply.status} from {method} {path:.200}"
        if reply.status >= 400:
            described = self.document["components"]["responses"]["Problem"]
        else:
            assert operation, f"{what}: the route is not described"
            described = operation["responses"].get(str(reply.status))
            assert described, f"{what}: the status is not described"
        if method == "HEAD" or "content" not in described:
            assert reply.body == b"", f"{what}: no body is described"
            return None
        media_type = reply.headers["Content-Type"]
        return self.check_content(described["content"], media_type, reply.body, what)

    def check_parameters(self, operation, place, given, what):
        described = {each["name"]: each for each in operation["parameters"] if each["in"] == place}
        for name, parameter in described.items():
            assert name in given or not parameter["required"], f"{what}: {name} is missing"
        # An object stands for parameters of any names.
        is_open = any(each["schema"].get("type") == "object" for each in described.values())
        for name, value in given.items():
            assert name in described or is_open, f"{what}: {name} is not described"
            schema = described[name]["schema"] if name in described else {}
            if schema.get("type") != "string":
                with suppress(ValueError):
                    value = json.loads(value)
            self.validate(value, schema, f"{what}: {name}")

    def check_request(self, method, path, body, headers):
        """`body` is text, bytes or None."""
        operation, what = self.find(method, path), f"{method} {path:.200}"
        assert operation, f"{what}: the route is not described"
        self.check_parameters(operation, "query", dict(parse_qsl(urlsplit(path).query)), what)
        # OpenAPI does not count the first two as parameters, and cannot describe the last.
        usual = ("Accept", "Content-Type", "X-Meta-")
        others = {name: value for name, value in headers.items() if not name.startswith(usual)}
        self.check_parameters(operation, "header", others, what)
        described = operation.get("requestBody", {"required": False, "content": {}})
        if body is None:
            assert not described["required"], f"{what}: the body is missing"
        else:
            media_type = headers.get("Content-Type", "application/json")
            self.check_content(described["content"], media_type, body, what)
