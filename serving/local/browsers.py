"""The playground's files, and the checks that keep another site's page from using the server."""

import functools
import ipaddress
import urllib.parse
from pathlib import Path

from aiohttp import web

from glt_tf import explain
from serving.errors import Code, ServingError
from serving.local.settings import ServerSettings

_OWN, _SHARED = Path(__file__).with_name("assets"), Path(explain.__file__).with_name("assets")
FILES = {"/": _OWN / "index.html"}
FILES |= {f"/{path.name}": path for path in (*_OWN.glob("*.*"), *_SHARED.glob("page.*"))}
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".png": "image/png"}
_POLICY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data: blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_read = functools.cache(Path.read_bytes)


def file_response(path: str) -> web.Response:
    kind = _TYPES.get(FILES[path].suffix, "application/json")
    headers = {"Content-Security-Policy": _POLICY, "X-Content-Type-Options": "nosniff"}
    return web.Response(body=_read(FILES[path]), content_type=kind, headers=headers)


def require_own_page(request: web.Request, settings: ServerSettings) -> None:
    """A browser names the page behind each POST. Other programs name none, and pass."""
    origin = request.headers.get("Origin")
    if origin is None or _is_allowed(origin, settings):
        return
    if origin.partition("://")[2] != request.host or not _is_own_name(request.host, settings):
        message = f"a page from {origin[:200]} may not use this server; see --allowed_origins"
        raise ServingError(Code.PERMISSION_DENIED, message)


async def let_allowed_read(
    settings: ServerSettings, request: web.Request, response: web.StreamResponse
) -> None:
    """A browser hands a response to another origin's page only with these headers."""
    if (origin := request.headers.get("Origin")) and _is_allowed(origin, settings):
        response.headers["Access-Control-Allow-Origin"] = origin
        response.headers["Access-Control-Allow-Headers"] = "Content-Type"
        response.headers["Vary"] = "Origin"


def _is_allowed(origin: str, settings: ServerSettings) -> bool:
    return origin in settings.allowed_origins.split(",")


def _is_own_name(host: str, settings: ServerSettings) -> bool:
    """Any site can make its own name lead here. An address cannot be borrowed so."""
    try:
        name = urllib.parse.urlsplit(f"//{host}").hostname or ""
        return name in ("localhost", settings.host) or bool(ipaddress.ip_address(name))
    except ValueError:
        return False
