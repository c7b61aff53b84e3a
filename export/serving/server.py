"""`cadan serve`: TF Serving's REST routes, and a page to try the model on."""

import asyncio
import concurrent.futures
import contextlib
import json
import re
import socket
from collections.abc import Callable, Iterator
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from export.drawing import page
from export.predicting import questions
from export.predicting.model import BadInput
from export.serving import protocol
from export.serving.intake import Intake
from export.serving.live import LiveModel, Version

# TensorFlow spreads one request over the cores. These only let others pass a slow one.
WORKERS = 4
_MODEL = r"/v1/models/(?P<name>[^/:]+)(?:/versions/(?P<version>[0-9]{1,18}))?"
_ROUTES = {
    "GET": re.compile(rf"{_MODEL}(?:/(?P<action>metadata))?", re.IGNORECASE),
    "POST": re.compile(rf"{_MODEL}:(?P<action>predict|classify)", re.IGNORECASE),
}
_METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]


def serve(live: LiveModel, name: str, intake: Intake, listener: socket.socket) -> None:
    """Answers on `listener` until SIGINT or SIGTERM, then finishes the requests in hand."""
    with live.watching(), concurrent.futures.ThreadPoolExecutor(WORKERS) as workers:
        service = _Service(live, name, intake, workers)
        app = Starlette(
            routes=[
                Route("/", service.home),
                Route("/explain", service.explain, methods=["POST"]),
                Route("/{path:path}", service.rest, methods=_METHODS),
            ],
            exception_handlers=dict.fromkeys([HTTPException, BadInput, Exception], _error),
        )
        config = uvicorn.Config(app, log_level="warning", lifespan="off", timeout_keep_alive=75)
        uvicorn.Server(config).run([listener])


class _Service:
    def __init__(
        self, live: LiveModel, name: str, intake: Intake, workers: concurrent.futures.Executor
    ) -> None:
        self._live = live
        self._name = name
        self._intake = intake
        self._workers = workers

    async def rest(self, request: Request) -> Response:
        path = request.scope["path"]
        pattern = _ROUTES.get(request.method)
        route = pattern.fullmatch(path) if pattern else None
        if route is None:
            raise BadInput(f"Malformed request: {request.method} {path}")
        if route["name"] != self._name:
            raise HTTPException(
                404, f"There is no model {route['name']}. This server has /v1/models/{self._name}"
            )
        number = int(route["version"]) if route["version"] else None
        action = (route["action"] or "status").lower()
        if action == "status":
            return _json(self._status(number))
        if action == "metadata":
            with self._lease(number) as version:
                return _json(protocol.metadata(version.model, self._name, version.number))

        def answer(body: protocol.Json) -> Response:
            method = protocol.predict if action == "predict" else protocol.classify
            with self._lease(number) as version:
                return _json(method(version.model, body))

        return await self._in_turn(request, answer)

    async def home(self, request: Request) -> Response:
        with self._lease() as version:
            takes_photos = "embed_image" in version.model.signatures
            html = page.form(self._name, version.number, takes_photos)
        return HTMLResponse(html, headers={"Cache-Control": "no-store"})

    async def explain(self, request: Request) -> Response:
        """The page's own route. It answers with the HTML that `cadan explain` writes."""

        def answer(body: protocol.Json) -> Response:
            premise, hypothesis = (
                protocol.string(side, body.get(side)).decode(errors="replace")
                for side in ("premise", "hypothesis")
            )
            image = protocol.string("image", body.get("image", ""))
            question = questions.Question(premise, hypothesis, image)
            with self._lease() as version:
                return HTMLResponse(page.figure(questions.explain(version.model, question)))

        return await self._in_turn(request, answer)

    async def _in_turn(
        self, request: Request, answer: Callable[[protocol.Json], Response]
    ) -> Response:
        async with self._intake.admit(request) as body:
            work = self._workers.submit(lambda: answer(protocol.parse(body)))
            return await asyncio.wrap_future(work)

    @contextlib.contextmanager
    def _lease(self, number: int | None = None) -> Iterator[Version]:
        with self._live.lease() as version:
            if number not in (None, version.number):
                raise HTTPException(404, f"Version {number} is not live; {version.number} is.")
            yield version

    def _status(self, number: int | None) -> protocol.Json:
        errors = {failed: failure.message for failed, failure in self._live.failures.items()}
        with self._lease(None if number in errors else number) as version:
            errors[version.number] = ""
        asked = [number] if number is not None else list(errors)
        return {"model_version_status": [protocol.version_status(n, errors[n]) for n in asked]}


def _json(value: Any, status: int = 200) -> Response:
    return Response(json.dumps(value), status, media_type="application/json")


async def _error(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _json({"error": error.detail}, error.status_code)
    if isinstance(error, BadInput):
        return _json({"error": str(error)}, 400)
    return _json({"error": f"{type(error).__name__} in the server. Its log has the rest."}, 500)
