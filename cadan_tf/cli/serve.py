"""Serves an export over TF Serving's REST and gRPC protocols, with a page to try it on.

    cadan serve
    cadan serve --model_base_path BASE

A version that `cadan export` adds under BASE goes live without a restart.
If CADAN_API_KEY is set, clients must send it as `Authorization: Bearer KEY`.
"""

import re
import sys
from pathlib import Path

from absl import flags

from cadan_tf.cli import command
from data_pipelines.base.errors import CadanError
from export.predicting.client import checked_key, environment_key
from export.serving import memory
from export.serving.options import ServerOptions
from export.store import versions


def define_flags() -> None:
    flags.DEFINE_string("model_base_path", None, "What `cadan export` wrote. By default cadan_en.")
    flags.DEFINE_string("model_name", ServerOptions.name, "The NAME in /v1/models/NAME.")
    flags.DEFINE_integer("rest_api_port", 8501, "The port. 0 takes any free one.", 0, 65535)
    flags.DEFINE_integer("port", None, "Also serve gRPC, on this port. 0 takes any.", 0, 65535)
    flags.DEFINE_string("host", ServerOptions.host, "The address. 0.0.0.0 lets other machines in.")
    flags.DEFINE_integer("max_body_mb", ServerOptions.max_body_mb, "A larger request gets 413.", 1)
    flags.DEFINE_integer(
        "max_queue", ServerOptions.max_queue, "Requests waiting or running; one more gets 503.", 1
    )
    flags.DEFINE_float(
        "read_timeout", ServerOptions.read_timeout, "Seconds for a request's body to arrive.", 0.1
    )
    flags.DEFINE_string("api_key_file", None, "A file with the API key, in place of CADAN_API_KEY.")
    flags.DEFINE_list("allow_host", [], "Other names that clients reach the server by, or *.")
    flags.DEFINE_list("allow_origin", [], "Sites whose pages may call it, as https://NAME, or *.")
    flags.DEFINE_string("access_log", None, "A file that gets a line a request, or - for stderr.")
    command.define_json_flag()


def run(options: command.Flags) -> None:
    from cadan_tf.presets.finding import find_base

    name, base = options.model_name, Path(find_base(options.model_base_path))
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise CadanError(f"--model_name {name!r} goes in a URL. Use letters, digits, - _ and dots.")
    if not versions.versions(base):
        versions.locate(base)  # Says what else the folder is, unless it is a single version.
        raise CadanError(f"{base} is one version. Give the folder above it, as TF Serving needs.")
    settings, shown = _settings(options), options.model_base_path or base.name

    from export.serving.connections import listen

    with listen(options.host, options.rest_api_port) as listener:
        home = f"http://{settings.address(listener.getsockname()[1])}/"
        url = f"{home}v1/models/{name}"

        def announce(version: int, grpc_port: int | None) -> None:
            result = {"url": url, "page": home, "version": version}
            text = f"Serving version {version} of {shown}\n  page  {home}\n  REST  {url}:predict"
            if grpc_port is not None:
                result["grpc"] = settings.address(grpc_port)
                text += f"\n  gRPC  {result['grpc']}"
            command.report(options, result, text)
            sys.stdout.flush()

        with memory.starting():
            from export.serving.server import serve
        serve(base, settings, listener, announce)


def _settings(options: command.Flags) -> ServerOptions:
    for origin in options.allow_origin:
        if not re.fullmatch(r"\*|null|[\w+.-]+://[^/\s*]+/?", origin):
            raise CadanError(f"--allow_origin {origin}: give it as https://NAME[:PORT], or *.")
    for host in options.allow_host:
        if not re.fullmatch(r"\*|[^/\s*]+", host):
            raise CadanError(f"--allow_host {host}: give a name alone, as nli.example.com, or *.")
    key_file = options.api_key_file
    return ServerOptions(
        name=options.model_name,
        host=options.host,
        grpc_port=options.port,
        max_body_mb=options.max_body_mb,
        max_queue=options.max_queue,
        read_timeout=options.read_timeout,
        api_key=environment_key() if key_file is None else _key_in(Path(key_file).expanduser()),
        allowed_hosts=options.allow_host,
        allowed_origins=options.allow_origin,
        access_log=options.access_log,
    )


def _key_in(file: Path) -> str:
    if key := checked_key(file.read_text("utf-8-sig", errors="replace"), str(file)):
        return key
    raise CadanError(f"--api_key_file {file}: the file is empty. Put the key in it.")


if __name__ == "__main__":
    command.main(define_flags, run)
