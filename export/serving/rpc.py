"""The gRPC side: Predict, Classify, GetModelMetadata and GetModelStatus, as TF Serving has them."""

import asyncio
import functools
import time
from typing import Any

import grpc
from google.protobuf.message import DecodeError
from starlette.exceptions import HTTPException
from tensorflow_serving.apis import (
    classification_pb2,
    get_model_metadata_pb2,
    get_model_status_pb2,
    predict_pb2,
)

from data_pipelines.base.errors import CadanError
from export.predicting.model import BadInput
from export.serving import connections, messages, monitoring
from export.serving.admission import Ticket
from export.serving.service import Service, as_refusal, check_number

_SERVICES = {
    "tensorflow.serving.PredictionService": {
        "Predict": predict_pb2.PredictRequest,
        "Classify": classification_pb2.ClassificationRequest,
        "GetModelMetadata": get_model_metadata_pb2.GetModelMetadataRequest,
    },
    "tensorflow.serving.ModelService": {
        "GetModelStatus": get_model_status_pb2.GetModelStatusRequest,
    },
}
_READERS = {"Predict": messages.read_predict, "Classify": messages.read_classify}
_CODES = {
    400: grpc.StatusCode.INVALID_ARGUMENT,
    401: grpc.StatusCode.UNAUTHENTICATED,
    404: grpc.StatusCode.NOT_FOUND,
    408: grpc.StatusCode.DEADLINE_EXCEEDED,
    413: grpc.StatusCode.RESOURCE_EXHAUSTED,
    503: grpc.StatusCode.UNAVAILABLE,
}


async def start(service: Service, port: int) -> tuple[grpc.aio.Server, int]:
    """A running server, and the port that it took."""
    options = {
        "grpc.max_receive_message_length": min(service.admission.max_body, 2**31 - 1),
        "grpc.server_handshake_timeout_ms": 1000 * connections.HEAD_SECONDS,
        "grpc.max_connection_idle_ms": 1000 * connections.KEEP_ALIVE_SECONDS,
        "grpc.so_reuseport": 0,  # Or a second server would silently share the port.
    }
    server = grpc.aio.server(options=list(options.items()))
    for name, methods in _SERVICES.items():
        # Taken as a stream of one, which is the same on the wire. Then the key is checked before
        # the message is read, and reading it has a deadline.
        handlers = {
            method: grpc.stream_unary_rpc_method_handler(
                functools.partial(_handle, service, method, request_type)
            )
            for method, request_type in methods.items()
        }
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(name, handlers)])
    try:
        port = server.add_insecure_port(service.settings.address(port))
    except RuntimeError:
        raise CadanError(
            f"Cannot listen on {service.settings.host} port {port} for gRPC. Choose another --port."
        ) from None
    await server.start()
    return server, port


async def _handle(
    service: Service, method: str, request_type: Any, _: Any, context: grpc.aio.ServicerContext
) -> bytes:
    began, status = time.perf_counter(), monitoring.CLIENT_LEFT
    client = context.peer().partition(":")[2].rpartition(":")[0]
    try:
        key = dict(context.invocation_metadata() or ()).get("authorization", "")
        service.access.check_key(key.encode())
        with Ticket(service.admission) as ticket:
            body = await _receive(context, service.settings.read_timeout)
            ticket.grow_to(len(body))
            ticket.join_queue()
            answer = await _answer(service, method, request_type, body)
        status = 200
        return answer
    except Exception as error:
        refusal = as_refusal(error)
        status = refusal.status_code
        context.set_code(_CODES.get(status, grpc.StatusCode.INTERNAL))
        context.set_details(refusal.detail)
        return b""
    finally:
        service.monitor.record(f"grpc.{method}", status, time.perf_counter() - began, client)


async def _receive(context: grpc.aio.ServicerContext, seconds: float) -> bytes:
    try:
        async with asyncio.timeout(seconds):
            body = await context.read()
    except TimeoutError:
        raise HTTPException(408, f"The message did not arrive in {seconds:g} s.") from None
    if not isinstance(body, bytes):
        raise BadInput("The call has no message.")
    return body


async def _answer(service: Service, method: str, request_type: Any, body: bytes) -> bytes:
    scheduler = service.scheduler
    try:
        request = await scheduler.read(len(body), request_type.FromString, body)
    except DecodeError:
        raise BadInput(f"The message is not a {request_type.__name__}.") from None
    spec = request.model_spec
    service.check_name(spec.name)
    if spec.version_label:
        raise BadInput("This server has no version labels. Give a version's number, or none.")
    number = spec.version.value if spec.HasField("version") else None
    if method == "GetModelStatus":
        return messages.model_status(service.statuses(number))
    await service.until_loaded()
    with service.live.lease() as version:
        check_number(version, number)
        if method == "GetModelMetadata":
            return messages.metadata(version, request)
        call, write = await scheduler.read(len(body), _READERS[method], version, request)
        return await scheduler.write(write, await scheduler.answer(version, *call))
