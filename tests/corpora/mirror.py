"""A loopback server that stands in for SNLI's publisher, with a few made-up pairs."""

import contextlib
import hashlib
import http.server
import io
import json
import threading
import zipfile

from data_pipelines.base import retries
from data_pipelines.corpora import snli

HYPOTHESES = {"entailment": "A dog runs.", "contradiction": "A dog sleeps.", "neutral": "It won."}


def _pairs(split):
    return "".join(
        json.dumps(
            {
                "captionID": f"{number}.jpg#0",
                "gold_label": label,
                "sentence1": f"The {split} dog runs lap {number}.",
                "sentence2": hypothesis,
            }
        )
        + "\n"
        for number in range(4)
        for label, hypothesis in HYPOTHESES.items()
    )


def _zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        server, asked = self.server, self.headers["Range"]
        server.requests.append((self.path, asked))
        content, status = server.files.get(self.path), 200
        if server.failures:
            content, status = b"", server.failures.pop(0)
        elif content is None:
            content, status = b"", 404
        elif asked and server.resumes:
            content = content[int(asked.removeprefix("bytes=").rstrip("-")) :]
            status = 206 if content else 416
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Content-Type", "text/html" if content[:1] == b"<" else "text/plain")
        self.send_header("X-Repo-Commit", "a" * 40)  # It can stand in for the hub too.
        self.send_header("ETag", '"1"')
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content[: server.hang_up_after])

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def snli_mirror(monkeypatch, cache):
    """Serves twelve pairs a split, and points `snli.download` at them and at their checksums."""
    corpus = {f"snli_1.0/snli_1.0_{name}.jsonl": _pairs(name) for name in ("train", "dev", "test")}
    with http.server.HTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.requests, server.resumes, server.hang_up_after = [], True, None
        server.failures = []
        server.files = {
            "/projects/snli/snli_1.0.zip": _zipped(corpus),
            "/projects/snli/snli_1.0_test_hard.jsonl": _pairs("test").encode(),
            "/data/glove.840B.300d.zip": _zipped({"glove.840B.300d.txt": "a 1 2\ndog 3 4\n"}),
        }
        checksums = {f: hashlib.sha256(server.files[f"/{f}"]).hexdigest() for f in snli.SHA256}
        monkeypatch.setattr(retries, "FIRST_WAIT_SECONDS", 0)
        monkeypatch.setattr(snli, "SHA256", checksums)
        monkeypatch.setenv("CADAN_MIRROR", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("CADAN_CACHE", str(cache))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
