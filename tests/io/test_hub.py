import json
import socket
import subprocess
import sys

import pytest

from tests.data_builders.factories import create_pair
from tests.hub_server import hub_server

SPLITS = {
    "train": [create_pair("a", "h", "neutral", "why"), create_pair("b", "h"), create_pair("d", "other", "neutral")],
    "validation": [create_pair("c", "h", "entailment", "why")],
    "test": [create_pair("d", "h", "contradiction", "why")],
}
# The hub client reads its settings on import, so each call needs its own process.
PROGRAM = """
import json, sys
from faithsteer.data_builders.sources import load_source
from faithsteer.io import hub
from faithsteer.tasks.esnli.source import ESNLI_DATA
hub.HUB_TIMEOUT_SECONDS = float(sys.argv[2])
pairs = load_source(ESNLI_DATA, "esnli", [sys.argv[1]])[sys.argv[1]]
print(json.dumps(sorted((*pair.texts, pair.gold_label, pair.human_explanation) for pair in pairs)))
"""


def load_split(split, env, timeout=30):
    """Return the split's pairs, or the last line of the traceback."""
    command = [sys.executable, "-c", PROGRAM, split, str(timeout)]
    process = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)
    if process.returncode:
        return process.stderr.splitlines()[-1]
    return [create_pair(*row) for row in json.loads(process.stdout)]


def test_esnli_source_downloads_only_required_splits_once(tmp_path):
    with hub_server(tmp_path, SPLITS) as server:
        assert load_split("test", server.env) == SPLITS["test"]
        assert {path.split("/")[-2] for path in server.requests if path.endswith(".parquet")} == {"test"}
        assert load_split("train", server.env) == SPLITS["train"][:2]
        server.requests.clear()
        assert load_split("validation", server.env) == SPLITS["validation"]
        assert not server.requests


@pytest.mark.parametrize("failure", ["connection refused", "timeout", "missing split"])
def test_download_from_hub_reports_failure_with_remedy(tmp_path, failure):
    with hub_server(tmp_path, {"train": SPLITS["train"]}) as server, socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if failure == "timeout":
            port.listen()
        url = server.url if failure == "missing split" else f"http://127.0.0.1:{port.getsockname()[1]}"
        env = server.env | {"HF_ENDPOINT": url, "HF_HUB_ETAG_TIMEOUT": "9999", "HF_HUB_DOWNLOAD_TIMEOUT": "9999"}
        message = load_split("test", env, timeout=0.3 if failure == "timeout" else 30)
    assert "FaithsteerError: source=esnli could not be loaded" in message
    assert '{"source": "sample"}' in message
