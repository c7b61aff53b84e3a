// The model reads a flag, a skin tone or a family as several tokens. This shows each as it was typed.

const EMOJI = /\p{Extended_Pictographic}|\p{Regional_Indicator}|\u20e3/u;
const DROPPED_BY_THE_TOKENIZER = /[\p{Cf}\ufe00-\ufe0f]/gu;

function joinEmoji(row, typed) {
  if (!Intl.Segmenter) return;
  let words = [...row.querySelectorAll(".word")];
  for (const { segment } of new Intl.Segmenter().segment(typed)) {
    if (!EMOJI.test(segment)) continue;
    const pieces = [...segment.replace(DROPPED_BY_THE_TOKENIZER, "")];
    const start = words.findIndex((_, at) =>
      pieces.every((piece, offset) => words[at + offset]?.textContent === piece),
    );
    if (start < 0) continue;
    mergeWords(words.slice(start, start + pieces.length), segment);
    words = words.slice(start + pieces.length);
  }
}

function mergeWords(words, text) {
  const shade = (word) => Number(word.style.getPropertyValue("--shade"));
  const [strongest, ...rest] = words.sort((a, b) => shade(b) - shade(a));
  if (strongest.dataset.percent) {
    const sum = words.reduce((total, word) => total + Number(word.dataset.percent ?? 0), 0);
    strongest.dataset.percent = sum.toFixed(sum < 1 ? 1 : 0);
  }
  strongest.textContent = text;
  for (const word of rest) word.remove();
}
