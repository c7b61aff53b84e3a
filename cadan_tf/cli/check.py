"""Judges claims against a document, and shows the passage that decided each.

    cadan check --document article.txt --claims claims.txt

Prints a line of JSON for each claim, in order.
"""

import json

from absl import flags

from cadan_tf.cli import command, model_flags
from data_pipelines.base import console


def define_flags() -> None:
    model_flags.define()
    flags.DEFINE_string("document", None, "A text file, or - for standard input.")
    flags.DEFINE_string("claims", None, "A text file with a claim on each line.")
    flags.DEFINE_string("encoding", None, "The files' encoding, if it is not detected.")
    command.define_json_flag()


def run(options: command.Flags) -> None:
    from cadan_tf import api
    from data_pipelines.readers.documents import read_claims, read_document
    from export.predicting.checking import MAX_CHARACTERS

    command.require(options, "document", "claims")
    document = read_document(options.document, options.encoding, MAX_CHARACTERS)
    claims = read_claims(options.claims, options.encoding, MAX_CHARACTERS)
    model = api.load(model_flags.source(options), timeout=options.timeout)
    checked = zip(claims, model.check(document, claims.values()), strict=True)
    verdicts = [{"line": line, **verdict} for line, verdict in checked]
    for line in (verdict["line"] for verdict in verdicts if "cut" in verdict):
        console.notice(f"warning: {options.claims}, line {line}: the claim is cut off. Split it.")
    command.report(
        options, verdicts, "\n".join(json.dumps(v, ensure_ascii=False) for v in verdicts)
    )


if __name__ == "__main__":
    command.main(define_flags, run)
