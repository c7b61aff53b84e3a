"""What every command shares: flag parsing, a quiet start, and errors without tracebacks."""

import atexit
import gc
import inspect
import json
import os
import signal
import sqlite3
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from absl import flags

from cadan_tf.startup import quiet
from data_pipelines.base.errors import CadanError

Flags = flags.FlagValues

_arguments: list[str] = []


def main(define_flags: Callable[[], None], run: Callable[[Flags], None]) -> NoReturn:
    """Runs a command. `run` imports what is heavy, so that `--help` and mistakes answer at once."""
    quiet.silence_libraries()
    atexit.register(gc.freeze)  # Or Python spends seconds collecting TensorFlow's objects at exit.
    inherited = set(flags.FLAGS)
    define_flags()
    sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    try:
        if {"-h", "--help", "--helpshort", "--helpfull"} & set(sys.argv[1:]):
            print(_help(run, [name for name in flags.FLAGS if name not in inherited]), flush=True)
            sys.exit(0)
        _arguments[:] = flags.FLAGS(sys.argv)[1:]
        if _arguments and not getattr(sys.modules[run.__module__], "TAKES_ARGUMENTS", False):
            raise CadanError(f"{_arguments[0]!r} follows no flag. Put quotes around a sentence.")
        run(flags.FLAGS)
        sys.stdout.flush()
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except BrokenPipeError:  # Whoever read our output, `head` for instance, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(128 + signal.SIGPIPE)
    except Exception as error:
        if (message := _explain(error)) is None:
            raise
        sys.exit(f"error: {message}")
    sys.exit(0)


def arguments() -> list[str]:
    """The positional arguments of a command whose module sets `TAKES_ARGUMENTS`."""
    return list(_arguments)


def require(options: Flags, *names: str) -> None:
    if missing := [f"--{name}" for name in names if not options[name].value]:
        raise CadanError(f"this command needs {' and '.join(missing)}. See --help.")


def given(options: Flags, *names: str) -> dict[str, Any]:
    """The flags among `names` that the user gave, as keywords for a function of the API."""
    return {
        name: options[name].value
        for name in names
        if options[name].present and options[name].value != ""
    }


def define_json_flag() -> None:
    flags.DEFINE_bool("json", False, "Print the result as one JSON value.")


def report(options: Flags, result: Any, text: str) -> None:
    """Prints a command's result: `result` under `--json`, and otherwise `text`."""
    print(json.dumps(result, ensure_ascii=False) if options.json else text)


def _explain(error: Exception) -> str | None:
    """One line for a fault of the user's or the system's, and None for a fault of ours."""
    if isinstance(error, CadanError | flags.Error):
        return str(error)
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}." if error.filename else str(error)
    out_of_room = ("No space left", "disk is full", "disk I/O error", "File too large", "quota")
    from_a_writer = isinstance(error, sqlite3.Error | RuntimeError) or hasattr(error, "node_def")
    if from_a_writer and any(sign in str(error) for sign in out_of_room):
        return f"a write failed, and the disk may be full: {str(error).strip().splitlines()[-1]}"
    return None


def _help(run: Callable[[Flags], None], names: list[str]) -> str:
    lines = [inspect.getdoc(sys.modules[run.__module__]) or "", ""]
    for flag in (flags.FLAGS[name] for name in names):
        default = f" Default: {flag.default}." if flag.default not in (None, False, []) else ""
        text = flag.help.replace(";\n    repeat this option to specify a list of values", "")
        lines += [f"  --{flag.name}", flags.text_wrap(text + default, 100, indent=" " * 6)]
    return "\n".join([*lines, "", "--flagfile FILE reads flags from a file."])
