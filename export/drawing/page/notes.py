"""Reasons to trust an answer less, which stand beside it."""

from html import escape

from export.drawing.explanation import Explanation, Sentence

MAX_WORDS_NAMED = 5
MAX_WORD_CHARACTERS = 24
_REMEDIES = {
    "premise": "For a long text, use <code>cadan check</code>.",
    "hypothesis": "Shorten it, or split it.",
}


def notes(explanation: Explanation) -> list[str]:
    """HTML for each sentence that was cut, and for the words that the model does not know."""
    cuts = [
        f"<b>The {side} was cut.</b> The model read the first {sentence.read:,} of its "
        f"{len(sentence.tokens):,} words and signs, and the answer ignores the rest. "
        f"{_REMEDIES[side]}"
        for side, sentence in explanation.sentences.items()
        if sentence.read < len(sentence.tokens)
    ]
    unknown = _unknown_words(list(explanation.sentences.values()))
    return [*cuts, unknown] if unknown else cuts


def _unknown_words(sentences: list[Sentence]) -> str:
    unknown = dict.fromkeys(
        word.text for sentence in sentences for word in sentence.words("") if word.unknown
    )
    if not unknown:
        return ""
    # A token can be one piece of an emoji, so symbols are not quoted.
    words = [token for token in unknown if any(map(str.isalnum, token))]
    names = [f"“<bdi>{escape(_shortened(word))}</bdi>”" for word in words[:MAX_WORDS_NAMED]]
    if len(words) > MAX_WORDS_NAMED:
        names.append(f"{len(words) - MAX_WORDS_NAMED:,} more")
    if len(words) < len(unknown):
        names.append("emoji or other symbols")
    foreign = any(sentence.mostly_unknown for sentence in sentences)
    advice = "Is this the model's language?" if foreign else "The answer may be less reliable."
    return f"<b>Not in the model's vocabulary:</b> {', '.join(names)}. {advice}"


def _shortened(word: str) -> str:
    return word if len(word) <= MAX_WORD_CHARACTERS else f"{word[: MAX_WORD_CHARACTERS - 1]}…"
