"""A Hugging Face hub on loopback that has e-SNLI's Parquet layout, with test rows."""

import hashlib
import io
import json
import os
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pyarrow
import pyarrow.parquet

from faithsteer.data_builders.rules.nli import LABELS
from faithsteer.data_builders.sources import load_source
from faithsteer.tasks.esnli.source import ESNLI_DATA

COMMIT = "5" * 40
API = "/api/datasets/esnli/esnli"


def encode_esnli_parquet(pairs):
    table = pyarrow.table(
        {
            "premise": [pair.get_field("premise") for pair in pairs],
            "hypothesis": [pair.get_field("hypothesis") for pair in pairs],
            "label": [LABELS.index(pair.gold_label) if pair.gold_label else -1 for pair in pairs],
            "explanation_1": [pair.human_explanation or "" for pair in pairs],
            "explanation_2": [""] * len(pairs),
            "explanation_3": [""] * len(pairs),
        }
    )
    features = {"label": {"names": LABELS, "_type": "ClassLabel"}}
    table = table.replace_schema_metadata({"huggingface": json.dumps({"info": {"features": features}})})
    pyarrow.parquet.write_table(table, file := io.BytesIO())
    return file.getvalue()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path, files = unquote(urlsplit(self.path).path), self.server.files
        self.server.requests.append(path)
        name = path.removeprefix(f"/datasets/esnli/esnli/resolve/{COMMIT}/")
        if path == f"{API}/revision/refs/convert/parquet":
            self._reply(200, json.dumps({"id": "esnli/esnli", "sha": COMMIT}).encode())
        elif path == f"{API}/tree/{COMMIT}":
            tree = [
                {"type": "file", "path": n, "size": len(body), "oid": _compute_oid(body)} for n, body in files.items()
            ]
            self._reply(200, json.dumps(tree).encode())
        elif name in files:
            self._reply(200, files[name], {"X-Repo-Commit": COMMIT, "ETag": f'"{_compute_oid(files[name])}"'})
        else:
            # Not 404, which the client would record as a missing file, nor 5xx, which it would retry.
            self._reply(403, b"{}")

    do_HEAD = do_GET

    def _reply(self, status, body, headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": str(len(body)), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


def _compute_oid(body):
    return hashlib.sha1(body).hexdigest()


@contextmanager
def hub_server(directory, splits=None, models=()):
    """Serve `splits` (by default the sample's) as e-SNLI. The server has `url`, `env`, `splits` and `requests`.

    Run a subprocess with `server.env`, which sets HF_ENDPOINT and a hub cache of its own in `directory`: in the user's
    cache, these rows would be mistaken for e-SNLI. The `models`, already downloaded, are linked into that cache.
    """
    from huggingface_hub.constants import HF_HUB_CACHE

    cache = Path(directory) / "hub"
    cache.mkdir(parents=True, exist_ok=True)
    for model in models:
        name = "models--" + model.replace("/", "--")
        (cache / name).symlink_to(Path(HF_HUB_CACHE, name).resolve(strict=True))
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.splits, server.requests = splits or load_source(ESNLI_DATA, "sample"), []
        server.files = {
            f"plain_text/{name}/0000.parquet": encode_esnli_parquet(rows) for name, rows in server.splits.items()
        }
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.env = os.environ | {
            "HF_ENDPOINT": server.url,
            "HF_HUB_CACHE": str(cache),
            "HF_HUB_OFFLINE": "0",
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
            "NO_PROXY": "127.0.0.1",
        }
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
