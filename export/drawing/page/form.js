// Ties the form to its answer. Any change of the inputs first takes the old answer away.

const form = document.querySelector("form");
const { premise, hypothesis, key, photo: picker } = form.elements;
const sentences = [premise, hypothesis];
const well = form.querySelector(".photo");
const preview = well.querySelector("img");
const remove = well.querySelector("button");
const error = document.querySelector("#error");
const status = document.querySelector("#status");
const result = document.querySelector("#result");
const touchScreen = matchMedia("(pointer: coarse)");
const QUIET_MILLISECONDS = 2000; // A photo that is answered this soon needed no download.

let photo = null;
let downloadNotice = status.dataset.downloadNotice; // Until a photo has been answered.
let question = new AbortController();

function clearAnswer() {
  question.abort();
  result.replaceChildren();
  status.textContent = error.textContent = "";
  error.hidden = true;
}

function complain(message, field) {
  clearAnswer();
  error.textContent = message;
  error.hidden = false;
  field?.focus();
  error.scrollIntoView({ block: "nearest" });
}

// The arguments of `complain` if there is too little to ask about.
function missingInput() {
  const blank = (field) => /^[\p{Z}\p{Cc}\p{Cf}\p{M}]*$/u.test(field.value);
  if (blank(premise) && !photo) {
    return [well.hidden ? "Type a premise." : "Type a premise, or add a photo.", premise];
  }
  return blank(hypothesis) ? ["Type a hypothesis.", hypothesis] : null;
}

async function ask() {
  const missing = missingInput();
  if (missing) return complain(...missing);
  clearAnswer();
  const { signal } = (question = new AbortController());
  const asked = { premise: premise.value, hypothesis: hypothesis.value, photo };
  // The keyboard would cover the answer.
  if (touchScreen.matches && document.activeElement.matches(".field *")) {
    document.activeElement.blur();
  }
  showStatus("Working…");
  const mayDownload = photo && downloadNotice;
  const wait = mayDownload ? DOWNLOAD_WAIT : USUAL_WAIT;
  const notice = setTimeout(() => {
    if (mayDownload && !signal.aborted) showStatus(`Working… ${downloadNotice}`);
  }, QUIET_MILLISECONDS);
  try {
    const figure = await fetchFigure({ ...asked, key: key.value.trim() }, wait, signal);
    if (asked.photo) downloadNotice = "";
    if (!signal.aborted) show(figure, asked);
  } catch (failure) {
    if (signal.aborted) return;
    if (failure instanceof KeyRefused) key.closest("label").hidden = false;
    complain(failure.message, failure instanceof KeyRefused ? key : null);
  } finally {
    clearTimeout(notice);
  }
}

function showStatus(text) {
  status.textContent = text;
  status.scrollIntoView({ block: "nearest" });
}

function show(figure, asked) {
  status.textContent = "";
  result.innerHTML = figure; // The server has escaped every word in it.
  for (const row of result.querySelectorAll("[data-side]")) joinEmoji(row, asked[row.dataset.side]);
  // On a phone: as much of the photo's support as fits under the answer.
  for (const part of [".support", ".summary"]) {
    result.querySelector(part)?.scrollIntoView({ block: "nearest" });
  }
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  ask();
});

// The sentences. The tab keeps them over a reload, unless the browser forbids storage.

function withStorage(use) {
  try {
    for (const field of sentences) use(field, `cadan ${location.pathname} ${field.name}`);
  } catch {}
}

function sentencesChanged() {
  clearAnswer();
  withStorage((field, name) => sessionStorage.setItem(name, field.value));
}

withStorage((field, name) => (field.value ||= sessionStorage.getItem(name) ?? ""));
if (!touchScreen.matches) premise.focus({ preventScroll: true });

for (const field of sentences) {
  field.addEventListener("input", sentencesChanged);
  field.addEventListener("keydown", (event) => {
    // While a Chinese word is being composed, Enter belongs to the input method.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    ask();
  });
}

for (const example of document.querySelectorAll("#examples button")) {
  example.addEventListener("click", () => {
    for (const field of sentences) field.value = example.dataset[field.name];
    sentencesChanged();
    const image = example.querySelector("img");
    setPhoto(image && embeddedPhoto(image));
  });
}

// The photo.

function setPhoto(file) {
  clearAnswer();
  photo = file;
  URL.revokeObjectURL(preview.src);
  if (file) preview.src = URL.createObjectURL(file);
  preview.hidden = remove.hidden = !file;
  if (!missingInput()) ask();
}

async function takeFile(event, file) {
  if (!file) return;
  event.preventDefault();
  const problem = well.hidden ? "This model reads only text." : await photoProblem(file);
  picker.value = ""; // So that the same file can be chosen again.
  if (problem) complain(problem);
  else setPhoto(file);
}

picker.addEventListener("change", (event) => takeFile(event, picker.files[0]));
remove.addEventListener("click", () => {
  picker.focus();
  setPhoto(null);
});
addEventListener("paste", (event) => {
  // Office programs copy a picture of the text along with it. A file manager copies the file's name.
  const [file] = event.clipboardData.files;
  const text = event.clipboardData.getData("text/plain");
  if (text && text !== file?.name && event.target.matches?.(".field *")) return;
  takeFile(event, file);
});
addEventListener("drop", (event) => takeFile(event, event.dataTransfer.files[0]));
addEventListener("dragover", (event) => event.preventDefault());
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, () => well.classList.toggle("ready", type === "dragover"));
}
