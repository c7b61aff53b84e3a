// Puts one question to the server.

const USUAL_WAIT = { seconds: 60, inWords: "60 seconds" };
const DOWNLOAD_WAIT = { seconds: 30 * 60, inWords: "30 minutes" };

class KeyRefused extends Error {}

// The answer's HTML. Every failure has a message that is fit to show.
async function fetchFigure({ premise, hypothesis, photo, key }, wait, cancelled) {
  if (/[^ -~]/.test(key)) throw new KeyRefused("An API key has only plain ASCII characters.");
  const headers = { "Content-Type": "application/json" };
  if (key) headers.Authorization = `Bearer ${key}`;
  const image = photo ? { b64: await base64(photo) } : "";
  const body = JSON.stringify({ premise, hypothesis, image });
  const { status, text } = await post({ headers, body }, wait, cancelled);
  if (status === 200) return text;
  if (status !== 401) throw new Error(reason(status, text));
  throw new KeyRefused(key ? "The server refused this API key." : "This server needs an API key.");
}

async function post(request, wait, cancelled) {
  const stop = new AbortController();
  const timer = setTimeout(() => stop.abort(), wait.seconds * 1000);
  cancelled.addEventListener("abort", () => stop.abort());
  try {
    cancelled.throwIfAborted();
    const response = await fetch("explain", { ...request, method: "POST", signal: stop.signal });
    return { status: response.status, text: await response.text() };
  } catch {
    throw new Error(
      stop.signal.aborted
        ? `The server gave no answer in ${wait.inWords}. Try again.`
        : "The server cannot be reached. Is it still running?",
    );
  } finally {
    clearTimeout(timer);
  }
}

function reason(status, text) {
  const fallback = `The server answered with error ${status}. Try again.`;
  try {
    return JSON.parse(text).error || fallback;
  } catch {
    return fallback; // A proxy's own page.
  }
}

function base64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",").at(-1));
    reader.onerror = () => reject(new Error("The photo cannot be read. Choose it again."));
    reader.readAsDataURL(file);
  });
}
