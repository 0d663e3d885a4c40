"""Who may call: with a token, whoever has it; without, this machine's programs but no web page."""

import hashlib
import hmac
import ipaddress
from urllib.parse import urlsplit

from flask import Request

from mdpdsl.service.problems import HttpProblem

_GUARDED_PREFIXES = ("/v1/", "/metrics")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def needs_token(path: str) -> bool:
    return path.startswith(_GUARDED_PREFIXES)


def check_access(request: Request, token: str | None) -> None:
    if token is None:
        _check_is_local(request)
    elif needs_token(request.path):
        scheme, _, given = request.environ.get("HTTP_AUTHORIZATION", "").partition(" ")
        # Hashes are of one length, so the time tells nothing of the token's.
        digests = (hashlib.sha256(each.encode()).digest() for each in (given.strip(), token))
        if not hmac.compare_digest(*digests) or scheme.lower() != "bearer":
            raise HttpProblem("token-needed", "send the token as `Authorization: Bearer TOKEN`")


def _check_is_local(request: Request) -> None:
    """A page can point its own name at 127.0.0.1, which `Host` shows, or post across origins."""
    host = request.environ.get("HTTP_HOST", "localhost").lower()
    try:
        name = urlsplit(f"//{host}").hostname or ""
    except ValueError:
        name = ""
    if not is_loopback(name):
        raise HttpProblem(
            "foreign-request", "without MDPDSL_TOKEN the service answers only as localhost"
        )
    origin = request.environ.get("HTTP_ORIGIN")
    if origin is not None and origin.lower() != f"http://{host}":
        raise HttpProblem(
            "foreign-request", "without MDPDSL_TOKEN the service answers no other site's pages"
        )
