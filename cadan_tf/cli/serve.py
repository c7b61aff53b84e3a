"""Serves an export over TF Serving's REST protocol, with a page to try it on.

    cadan serve --model_base_path BASE

A version that `cadan export` adds under BASE goes live without a restart.
"""

import re
import sys
from pathlib import Path

from absl import flags

from cadan_tf.cli import command
from data_pipelines.base.errors import CadanError
from export.serving import intake
from export.store import versions


def define_flags() -> None:
    flags.DEFINE_string("model_base_path", None, "The folder that `cadan export` wrote.")
    flags.DEFINE_string("model_name", "cadan", "The NAME in /v1/models/NAME.")
    flags.DEFINE_integer("rest_api_port", 8501, "The port. 0 takes any free one.", 0, 65535)
    flags.DEFINE_string("host", "127.0.0.1", "The address. 0.0.0.0 lets other machines in.")
    flags.DEFINE_integer("max_body_mb", intake.MAX_BODY_MB, "A larger request gets 413.", 1)
    flags.DEFINE_integer("max_queue", intake.MAX_QUEUE, "Requests in hand; one more gets 503.", 1)
    command.define_json_flag()


def run(options: command.Flags) -> None:
    command.require(options, "model_base_path")
    name, base = options.model_name, Path(options.model_base_path).expanduser()
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise CadanError(f"--model_name {name!r} goes in a URL. Use letters, digits, - _ and dots.")
    if not versions.versions(base):
        versions.locate(base)  # Says what else the folder is, unless it is a single version.
        raise CadanError(f"{base} is one version. Give the folder above it, as TF Serving needs.")

    with intake.listen(options.host, options.rest_api_port) as listener:
        from export.serving.live import LiveModel
        from export.serving.server import serve

        live = LiveModel(base)
        host = f"[{options.host}]" if ":" in options.host else options.host
        home = f"http://{host}:{listener.getsockname()[1]}/"
        url = f"{home}v1/models/{name}"
        text = f"Serving version {live.number} of {base}\n  page  {home}\n  REST  {url}:predict"
        command.report(options, {"url": url, "page": home, "version": live.number}, text)
        sys.stdout.flush()
        serve(live, name, intake.Intake(options.max_body_mb, options.max_queue), listener)


if __name__ == "__main__":
    command.main(define_flags, run)
