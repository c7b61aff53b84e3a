"""Runs an export over TF Serving's REST protocol. Needs no TensorFlow."""

import base64
import functools
import json
import os
import random
import re
import time
from typing import Any

import httpx
import numpy as np

from data_pipelines.base.errors import CadanError
from export.drawing.explanation import SIDES
from export.predicting.model import BadInput, Columns

DEFAULT_MODEL_NAME = "cadan"
RETRY_DELAYS = (0.05, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2)
SMALLER_BATCH_SECONDS = 600  # How long a batch size that the server could not finish is avoided.
KEY_VARIABLE = "CADAN_API_KEY"
_PROBE_WORDS = 2000
_BUSY = (429, 503)
_REMEDIES = {
    401: f"Set {KEY_VARIABLE} to the server's key.",
    403: "Ask whoever runs the server.",
    404: "Give the model's whole address, as http://HOST:PORT/v1/models/NAME.",
    429: "It stayed busy through several tries. Try again later, or raise max_enqueued_batches "
    "in TF Serving's batching config.",
    503: "It stayed busy through several tries. Try again later.",
    504: "Start TF Serving with a higher --rest_api_timeout_in_ms, or raise a proxy's timeout.",
}
_LOOPBACK = {"localhost", "127.0.0.1", "::1"}
_GUARD_MESSAGE = re.compile(r"assertion failed: \[(.*)\]")


def environment_key() -> str:
    """The API key that both the client and the server take from the environment, or ""."""
    return checked_key(os.environ.get(KEY_VARIABLE, ""), KEY_VARIABLE)


def checked_key(text: str, source: str) -> str:
    if not re.fullmatch(r"[!-~]*", key := text.strip()):
        raise CadanError(f"{source}: an API key goes in a header. Use ASCII, without spaces.")
    return key


class _Overloaded(CadanError):
    """The server gave up on a request, and might manage a smaller one."""


class RemoteModel:
    """A model at `http://host:port[/v1/models/NAME[/versions/N]]`.

    A batch that the server gives up on is refused as BadInput, so that the caller halves it.
    """

    def __init__(self, url: str, timeout: float) -> None:
        self._url = _model_url(url)
        self._shown = self._url.copy_with(userinfo=b"")
        self._timeout = timeout
        self._key = environment_key()
        self._clients: dict[int, httpx.Client] = {}  # By process id.
        self._too_many_rows, self._too_many_until = 0, 0.0
        try:
            self.signatures, self.labels = self._introduce()
        except BaseException:
            self.close()
            raise

    def run(self, signature: str, inputs: Columns) -> Columns:
        body = {"signature_name": signature, "inputs": {k: v.tolist() for k, v in inputs.items()}}
        rows = max(map(len, inputs.values()))
        if rows >= self._too_many_rows and time.monotonic() < self._too_many_until:
            raise BadInput(f"{self._shown} could not finish {rows} rows. Send fewer at a time.")
        try:
            outputs = self._request("POST", ":predict", body)["outputs"]
        except _Overloaded as error:
            if rows <= 1:
                raise
            self._too_many_rows = rows
            self._too_many_until = time.monotonic() + SMALLER_BATCH_SECONDS
            raise BadInput(str(error)) from None
        if not set(outputs["label"]) <= set(self.labels):
            raise CadanError(f"{self._shown} now serves a model with other labels. Connect again.")
        return {name: _column(values) for name, values in outputs.items()}

    @functools.cached_property
    def lengths(self) -> list[int]:
        """TF Serving hands out no model card, so ask `explain` about more than any model reads."""
        long, none = (np.array([text], object) for text in (b"a " * _PROBE_WORDS, b""))
        read = self.run("explain", {"premise": long, "hypothesis": long, "image": none})
        return [int(read[f"{side}_read"][0]) or _PROBE_WORDS for side in SIDES]

    def close(self) -> None:
        if client := self._clients.get(os.getpid()):
            client.close()

    @property
    def _http(self) -> httpx.Client:
        """This process's own. On a socket shared by a fork, one would read another's answers."""
        process = os.getpid()
        if process not in self._clients:
            client = httpx.Client(
                timeout=self._timeout,
                headers={"Authorization": f"Bearer {self._key}"} if self._key else None,
                # A proxy named in the environment cannot reach this machine's own ports.
                trust_env=self._url.host not in _LOOPBACK,
            )
            self._clients = {process: client}
        return self._clients[process]

    def _introduce(self) -> tuple[list[str], list[str]]:
        """The signatures and the labels. TF Serving hands out no model card, so ask `classify`."""
        probe = {"signature_name": "classify", "examples": [{"premise": "a", "hypothesis": "a"}]}
        try:
            metadata = self._request("GET", "/metadata")["metadata"]
            (classes,) = self._request("POST", ":classify", probe)["results"]
            return list(metadata["signature_def"]["signature_def"]), [name for name, _ in classes]
        except (BadInput, KeyError, TypeError, ValueError) as error:
            raise CadanError(
                f"{self._shown} does not serve a CADAN export ({error}). Check the address."
            ) from None

    def _request(self, method: str, suffix: str, body: Any = None) -> Any:
        content = None if body is None else json.dumps(body, default=_b64).encode()
        try:
            response = self._send(method, f"{self._url}{suffix}", content)
        except httpx.TimeoutException:
            raise CadanError(
                f"{self._shown} did not answer in {self._timeout:g} s. "
                "Allow a longer timeout, or use a smaller batch_size."
            ) from None
        except httpx.HTTPError as error:
            raise CadanError(
                f"{self._shown} cannot be reached ({error}). "
                "Start `cadan serve` or TF Serving, and give its REST port."
            ) from None
        if response.is_success:
            try:
                return response.json()
            except ValueError:
                raise CadanError(f"{self._shown} did not answer in JSON. Check the port.") from None
        message = _error_message(response)
        if response.status_code in (400, 413):
            raise BadInput(message)
        status = response.status_code
        remedy = _REMEDIES.get(status, "See the server's log.")
        kind = _Overloaded if status in (429, 504) else CadanError
        raise kind(f"{self._shown} answered {status}: {message.rstrip('.')}. {remedy}")

    def _send(self, method: str, url: str, content: bytes | None) -> httpx.Response:
        """Tries again when the server is busy or hangs up: asking twice changes nothing there."""
        deadline = time.monotonic() + self._timeout
        for delay in RETRY_DELAYS:
            try:
                response = self._http.request(method, url, content=content)
                if response.status_code not in _BUSY:
                    return response
            except (httpx.ReadError, httpx.RemoteProtocolError, httpx.WriteError):
                pass
            if time.monotonic() + delay > deadline:
                break
            time.sleep(delay * random.uniform(0.5, 1))
        return self._http.request(method, url, content=content)


def _model_url(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL as error:
        raise CadanError(f"The URL is not valid ({error}). Give http://HOST:PORT.") from None
    path = url.path.rstrip("/").removesuffix(":predict")
    if "/v1/models/" not in path:
        path = f"{path.removesuffix('/v1/models')}/v1/models/{DEFAULT_MODEL_NAME}"
    return url.copy_with(path=path, query=None, fragment=None)


def _b64(value: bytes) -> dict[str, str]:
    return {"b64": base64.b64encode(value).decode()}


def _column(values: list[Any]) -> np.ndarray:
    """Objects, since NumPy's own strings would each take the room of the longest."""
    column = np.array(values, dtype=object)
    flat = [value.encode() if isinstance(value, str) else value for value in column.flat]
    return np.array(flat, dtype=object).reshape(column.shape)


def _error_message(response: httpx.Response) -> str:
    try:
        message = str(response.json()["error"])
    except (KeyError, TypeError, ValueError):
        message = response.reason_phrase
    guard = _GUARD_MESSAGE.search(message)  # TF Serving wraps a guard's words in node names.
    return re.sub(r"\\(.)", r"\1", guard[1]) if guard else message
