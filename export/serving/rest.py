"""The HTTP side: TF Serving's REST routes, the page, health and metrics.

It is a bare ASGI application. A framework's router and middleware would cost more than a pair's
share of a batch does.
"""

import asyncio
import functools
import json
import re
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from starlette.exceptions import HTTPException
from starlette.types import Receive, Scope, Send

from export.drawing import page
from export.predicting import questions
from export.predicting.model import BadInput
from export.serving import bodies, monitoring, protocol
from export.serving.admission import Ticket
from export.serving.connections import Connection, Reply
from export.serving.service import Service, as_refusal, check_number
from export.serving.version import Version

_MODEL = r"/v1/models/(?P<name>[^/:]+)(?:/versions/(?P<version>[0-9]{1,18}))?"
_MODEL_ROUTES = {
    "GET": re.compile(rf"{_MODEL}(?:/(?P<action>metadata|labels))?", re.IGNORECASE),
    "POST": re.compile(rf"{_MODEL}:(?P<action>predict|classify)", re.IGNORECASE),
}
_OTHER_ROUTES = {
    ("GET", "/"): "page",
    ("GET", "/health"): "health",
    ("GET", "/monitoring/prometheus/metrics"): "metrics",
    ("POST", "/explain"): "explain",
}
_NEED_NO_KEY = {"page", "health", "options"}
_READERS = {"predict": protocol.read_predict, "classify": protocol.read_classify}
_HTML = b"text/html; charset=utf-8"
_METHODS = b"GET, POST, OPTIONS"

Headers = Mapping[bytes, bytes]


class Route(NamedTuple):
    action: str
    model: str | None = None
    version: int | None = None


class RestApp:
    def __init__(self, service: Service) -> None:
        self._service = service

    async def __call__(self, scope: Scope, receive: Receive, _: Send) -> None:
        began = time.perf_counter()
        service, connection = self._service, scope["state"]["connection"]
        route, headers = _route(scope["method"], scope["path"]), dict(scope["headers"])
        origin, cross_origin = headers.get(b"origin", b""), False
        try:
            if route.action != "health":  # A load balancer asks it by any name.
                cross_origin = service.access.check_site(headers.get(b"host", b""), origin)
            if route.action not in _NEED_NO_KEY:
                service.access.check_key(headers.get(b"authorization", b""))
            if route.action == "malformed":
                raise BadInput(f"Malformed request: {scope['method']} {scope['path']}")
            if route.model is not None:
                service.check_name(route.model)
            if scope["method"] == "POST":
                reply = await self._post(route, headers, receive, connection)
            else:
                connection.begin_work()
                reply = await self._get(route)
        except asyncio.CancelledError:
            connection.transport.close()  # It has gone already, unless the server is being killed.
            reply = Reply(b"", status=monitoring.CLIENT_LEFT)
        except Exception as error:
            reply = _refusal(as_refusal(error))
        client = scope["client"][0] if scope["client"] else ""
        service.monitor.record(route.action, reply.status, time.perf_counter() - began, client)
        if cross_origin:
            reply = reply._replace(headers=(*reply.headers, *_cors(origin)))
        await connection.answer(reply)

    async def _post(
        self, route: Route, headers: Headers, receive: Receive, connection: Connection
    ) -> Reply:
        service, scheduler = self._service, self._service.scheduler
        service.admission.check_size(int(headers.get(b"content-length", 0)))
        gzipped = headers.get(b"content-encoding", b"").lower() in (b"gzip", b"x-gzip")
        evict = functools.partial(
            connection.refuse, 503, "The upload was slow, and the server is busy. Try again."
        )
        with Ticket(service.admission, evict) as ticket:
            body = await bodies.read(receive, ticket, gzipped)
            ticket.join_queue()
            connection.begin_work()
            await service.until_loaded()
            with service.live.lease() as version:
                check_number(version, route.version)
                if route.action == "explain":
                    return Reply(await scheduler.work(len(body), _figure, version, body), _HTML)
                call, write = await scheduler.read(len(body), _READERS[route.action], version, body)
                del body
                return Reply(await scheduler.write(write, await scheduler.answer(version, *call)))

    async def _get(self, route: Route) -> Reply:
        service = self._service
        name = service.settings.name
        match route.action:
            case "options":
                return Reply(b"", headers=((b"allow", _METHODS),))
            case "health":
                return self._health()
            case "metrics":
                return Reply(service.monitor.metrics(), monitoring.CONTENT_TYPE.encode())
            case "status":
                statuses = service.statuses(route.version).items()
                listed = [protocol.version_status(*status) for status in statuses]
                return _json({"model_version_status": listed})
        await service.until_loaded()
        with service.live.lease() as version:
            check_number(version, route.version)
            model = version.model
            if route.action == "metadata":
                return _json(protocol.metadata(model, name, version.number))
            if route.action == "labels":
                return _json({"labels": list(model.labels)})
            takes_photos = "embed_image" in model.signatures
            html = page.form(name, version.number, takes_photos, model.labels, model.encoder_name)
            return Reply(html.encode(), _HTML, headers=((b"cache-control", b"no-store"),))

    def _health(self) -> Reply:
        number = self._service.live.number
        if number is None:
            return _json({"ready": False, "reason": "The model is loading."}, 503)
        if self._service.admission.full:
            return _json({"ready": False, "reason": "The queue is full."}, 503)
        return _json({"ready": True, "version": number})


@functools.lru_cache(64)
def _route(method: str, path: str) -> Route:
    if method == "OPTIONS":
        return Route("options")
    if action := _OTHER_ROUTES.get(("GET" if method == "HEAD" else method, path)):
        return Route(action)
    found = _MODEL_ROUTES[method].fullmatch(path) if method in _MODEL_ROUTES else None
    if found is None:
        return Route("malformed")
    number = int(found["version"]) if found["version"] else None
    return Route((found["action"] or "status").lower(), found["name"], number)


def _figure(version: Version, body: bytearray) -> bytes:
    """The page's own route answers with the HTML that `cadan explain` writes."""
    request = protocol.parse(body)
    premise, hypothesis = (
        protocol.string(side, request.get(side)).decode(errors="replace")
        for side in ("premise", "hypothesis")
    )
    image = protocol.string("image", request.get("image", ""))
    question = questions.Question(premise, hypothesis, image)
    return page.figure(questions.explain(version.model, question)).encode()


def _cors(origin: bytes) -> list[tuple[bytes, bytes]]:
    return [
        (b"access-control-allow-origin", origin),
        (b"access-control-allow-methods", _METHODS),
        (b"access-control-allow-headers", b"authorization, content-encoding, content-type"),
        (b"vary", b"origin"),
    ]


def _json(value: Any, status: int = 200) -> Reply:
    return Reply(json.dumps(value).encode(), status=status)


def _refusal(error: HTTPException) -> Reply:
    headers = tuple((key.encode(), value.encode()) for key, value in (error.headers or {}).items())
    return _json({"error": error.detail}, error.status_code)._replace(headers=headers)
