const form = document.querySelector("form");
const { premise, hypothesis, photo: picker } = form.elements;
const well = form.querySelector(".photo");
const preview = well.querySelector("img");
const remove = well.querySelector("button");
const error = document.querySelector("#error");
const result = document.querySelector("#result");

let photo = null;
let newest = 0; // Answers can overtake one another. Only the newest question's is shown.

function setPhoto(file) {
  photo = file;
  URL.revokeObjectURL(preview.src);
  if (file) preview.src = URL.createObjectURL(file);
  preview.hidden = remove.hidden = !file;
  picker.value = "";
  if (hypothesis.value) form.requestSubmit();
}

function base64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",")[1] ?? "");
    reader.onerror = () => reject(new Error("The photo cannot be read. Choose it again."));
    reader.readAsDataURL(file);
  });
}

async function fetchFigure() {
  const image = photo ? { b64: await base64(photo) } : "";
  const body = JSON.stringify({ premise: premise.value, hypothesis: hypothesis.value, image });
  const response = await fetch("explain", { method: "POST", body }).catch(() => {
    throw new Error("The server does not answer. Is it still running?");
  });
  if (!response.ok) throw new Error((await response.json()).error);
  return response.text();
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const turn = ++newest;
  result.ariaBusy = "true";
  const outcome = await fetchFigure().then(
    (figure) => ({ figure, message: "" }),
    (failure) => ({ figure: "", message: failure.message }),
  );
  if (turn !== newest) return;
  result.innerHTML = outcome.figure; // The server has escaped every word in it.
  result.ariaBusy = "false";
  error.textContent = outcome.message;
  error.hidden = !outcome.message;
});

for (const sentence of [premise, hypothesis]) {
  sentence.addEventListener("keydown", (event) => {
    // While a Chinese word is being composed, Enter belongs to the input method.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  });
}

function takeFile(event, { files: [file] }) {
  if (!file) return;
  event.preventDefault();
  if (!well.hidden) setPhoto(file);
}

picker.addEventListener("change", (event) => takeFile(event, picker));
remove.addEventListener("click", () => setPhoto(null));
addEventListener("paste", (event) => takeFile(event, event.clipboardData));
addEventListener("drop", (event) => takeFile(event, event.dataTransfer));
addEventListener("dragover", (event) => event.preventDefault());
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, () => well.classList.toggle("ready", type === "dragover"));
}
