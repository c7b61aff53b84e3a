"""The flags that say which model to ask."""

from absl import flags

from cadan_tf.cli import command
from data_pipelines.base.errors import CadanError


def define() -> None:
    flags.DEFINE_string("model", None, "An export, a version in it, or a run. By default cadan_en.")
    flags.DEFINE_string("url", None, "In place of --model: http://HOST:PORT[/v1/models/NAME].")
    flags.DEFINE_float("timeout", 60, "Seconds to wait for each answer from --url.", 0.001)


def source(options: command.Flags) -> str | None:
    """The folder or the URL of the model, or None for the shipped one."""
    if (options.model and options.url) or "" in (options.model, options.url):
        raise CadanError("Give either --model, the folder of an export, or --url, a server.")
    if options.url:
        return options.url if "://" in options.url else f"http://{options.url}"
    return options.model
