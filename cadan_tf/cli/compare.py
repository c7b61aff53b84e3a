"""Prints a Markdown table of runs' weights and accuracy, beside the paper's figures.

    cadan compare runs/*

Runs that differ only in their seed share a row. A run trained under --image_control is tested
against the same run with real photos.
"""

from cadan_tf.cli import command
from data_pipelines.base.errors import CadanError
from data_pipelines.base.paths import expanded

TAKES_ARGUMENTS = True


def define_flags() -> None:
    command.define_json_flag()


def run(options: command.Flags) -> None:
    if not command.arguments():
        raise CadanError("name the runs to compare: cadan compare RUN [RUN ...]")

    from cadan_tf.evaluation import comparison, tables

    result = comparison.compare(list(map(expanded, command.arguments())))
    command.report(options, result, tables.markdown(result))


if __name__ == "__main__":
    command.main(define_flags, run)
