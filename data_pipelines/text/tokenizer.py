"""The one tokenizer, in core TensorFlow ops, of `prepare` and of the export."""

import json
from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
import tensorflow as tf

from data_pipelines.text.folding import MAX_EXPANSION, folding_table
from data_pipelines.text.segmenter import Segmenter

_STANDS_ALONE = r"\p{Han}|[^\p{L}\p{N}\p{M} ]"
# As in GloVe's vocabulary, "don't" is "do n't" and "man's" is "man 's".
_CLITICS = (r"(n) ' +(t)\b|' +(s|m|d|re|ve|ll)\b", r" \1'\2\3")
# A sign that stood between two digits has one space on each side, and any other has more.
_THOUSANDS = (r"(\d) , ((?:\d\d\d)+)\b", r"\1\2")
_NOTHING = -1

Rules = Sequence[Sequence[str]]  # Regular expressions with their replacements, in order.
RULES_OF_FORMAT_1: Rules = ((_STANDS_ALONE, r" \0 "), _CLITICS)
RULES: Rules = (
    (rf"{_STANDS_ALONE}|\p{{No}}", r" \0 "),
    (r"\b(\d+)([a-z])", r"\1 \2"),  # 5 kg, 3 rd
    _CLITICS,
    _THOUSANDS,
    _THOUSANDS,  # Matches cannot overlap, so each pass joins every other comma.
    (r"(\d) ([.:]) (\d)|\b([ap]) \. (m) \.", r"\1\2\3\4\5"),  # 3.5, 9:30, pm
)


class Tokenizer(tf.Module):
    """Folds text and puts spaces between its tokens.

    A token is a run of letters and digits, a numeral, a clitic, any other single character, or a
    Chinese word of `lexicon`. Tokenizing tokenized text changes nothing.
    """

    def __init__(
        self,
        lexicon: Sequence[str] = (),
        folding: Mapping[int, str] | None = None,
        rules: Rules = RULES,
    ):
        super().__init__()
        self._rules = tuple(map(tuple, rules))
        self._lexicon = tuple(lexicon)
        self._segmenter = Segmenter(lexicon) if lexicon else None
        folding = folding or folding_table()
        # The last code is past all of Unicode, so that every search lands on a row.
        self._codes = np.array([*sorted(folding), np.iinfo(np.int32).max], np.int32)
        self._folded = np.full((len(self._codes), MAX_EXPANSION), _NOTHING, np.int32)
        for row, code in zip(self._folded, self._codes[:-1].tolist(), strict=False):
            row[: len(folding[code])] = [ord(character) for character in folding[code]]

    @property
    def lexicon(self) -> tuple[str, ...]:
        return tuple(self._lexicon)

    def __call__(self, texts: tf.Tensor) -> tf.Tensor:
        """[n] strings, valid UTF-8 or not -> [n] strings of tokens with spaces around them."""
        spaced = self._fold(texts)
        for pattern, replacement in self._rules:
            spaced = tf.strings.regex_replace(spaced, pattern, replacement)
        return self._segmenter(spaced) if self._segmenter else spaced

    def words(self, texts: Sequence[str]) -> list[list[str]]:
        """The tokens of each text."""
        spaced = self(tf.constant(texts, tf.string, [len(texts)]))
        return [text.decode().split() for text in spaced.numpy()]

    def spell(self, texts: Sequence[str]) -> list[str]:
        """Each text as records hold it: its tokens, one space apart."""
        return [" ".join(words) for words in self.words(texts)]

    def to_json(self) -> str:
        folding = {
            code: "".join(chr(part) for part in row if part != _NOTHING)
            for code, row in zip(self._codes[:-1].tolist(), self._folded.tolist(), strict=False)
        }
        rules = [list(rule) for rule in self._rules]
        stored = {"lexicon": self.lexicon, "folding": folding, "rules": rules}
        return json.dumps(stored, ensure_ascii=False)

    @classmethod
    def from_json(cls, text: str) -> Self:
        stored = json.loads(text)
        folding = {int(code): folded for code, folded in stored["folding"].items()}
        return cls(stored["lexicon"], folding, stored.get("rules", RULES_OF_FORMAT_1))

    def _fold(self, texts: tf.Tensor) -> tf.Tensor:
        # Raw ops, since the ragged wrappers add more ops than a short sentence has characters.
        splits, codes = tf.raw_ops.UnicodeDecode(input=texts, input_encoding="UTF-8")
        rows = tf.raw_ops.LowerBound(sorted_inputs=self._codes[None], values=codes[None])[0]
        listed = tf.equal(tf.gather(self._codes, rows), codes)
        unchanged = tf.pad(codes[:, None], [[0, 0], [0, MAX_EXPANSION - 1]], "CONSTANT", _NOTHING)
        folded = tf.reshape(
            tf.where(listed[:, None], tf.gather(self._folded, rows), unchanged), [-1]
        )
        kept = tf.reshape(tf.where(tf.not_equal(folded, _NOTHING)), [1, -1])
        splits = tf.raw_ops.LowerBound(sorted_inputs=kept, values=splits[None] * MAX_EXPANSION)[0]
        return tf.raw_ops.UnicodeEncode(
            input_values=tf.gather(folded, kept[0]), input_splits=splits, output_encoding="UTF-8"
        )
