"""Credentials of each kind, for the tests that need one."""

import base64
import hashlib

SALT = b"twelve bytes"


def password_line(user, password):
    """As mosquitto_passwd writes one, but quick to make by the thousand."""
    digest = hashlib.pbkdf2_hmac("sha512", password.encode(), SALT, 1)
    return f"{user}:$7$1${base64.b64encode(SALT).decode()}${base64.b64encode(digest).decode()}\n"


def issue(hub, party, token=None, **terms):
    return hub.succeed("POST", f"/v1/parties/{party}/tokens", terms, token).json
