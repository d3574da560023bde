"""The remote judge against a local server: 30% faults, then speed at 200 ms of latency.

python -m benchmarks.judges.remote
"""

import json
import os
import random
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from multiprocessing import Pipe, Process

from faithsteer.metrics.judges import load_judge
from faithsteer.metrics.judgments import judge_inputs
from faithsteer.tasks.esnli.judging import ESNLI_JUDGING
from tests.chat_server import Raw, chat_server
from tests.trials import create_judge_input

ROW_COUNT, TIMEOUT_SECONDS = 2000, 3
RNG = random.Random(0)
# No explanation mentions the edit, so every row takes two calls.
INPUTS = [
    create_judge_input("A dog runs.", "A dog moves.", "A big dog moves.", "neutral", f"Reason {i}")
    for i in range(ROW_COUNT)
]


def respond_correctly(request):
    index = int(json.loads(request["messages"][1]["content"])["explanation"].split()[-1])
    return ("NO", "YES")[index % 2] if "YES or NO" in request["messages"][0]["content"] else str(index % 101)


def respond_with_faults(request):
    fault = RNG.choice(["429", "500", "timeout", "malformed"]) if RNG.random() < 0.3 else None
    if fault == "timeout":
        time.sleep(TIMEOUT_SECONDS + 0.5)
    if fault == "malformed":
        return RNG.choice([Raw(b"<html>Bad gateway"), Raw({"choices": []}), "Between 20 and 80, yes or no", ""])
    if fault in ("429", "500"):
        return Raw({"error": {"message": "Try again"}}, int(fault), {"retry-after-ms": 50} if fault == "429" else {})
    return respond_correctly(request)


def respond_slowly(request):
    time.sleep(0.2)
    return respond_correctly(request)


def run_server(respond, connection):
    with chat_server(lambda request: respond(request)) as server:
        server.handle_error = lambda *_: None  # the client disconnects on a timeout
        connection.send(server.url)
        while replacement := connection.recv():
            respond = replacement
            connection.send(None)


@contextmanager
def start_server(respond):
    """A server in a process of its own, and an empty cache. Send the connection another `respond` to change it."""
    connection, child_connection = Pipe()
    process = Process(target=run_server, args=(respond, child_connection), daemon=True)
    process.start()
    with tempfile.TemporaryDirectory() as cache:
        os.environ.update(OPENAI_BASE_URL=connection.recv(), OPENAI_API_KEY="none", FAITHSTEER_CACHE=cache)
        yield connection
    connection.send(None)
    process.join()


def run_judge(**options):
    judge, start, cpu_seconds = load_judge("local", **options), time.perf_counter(), time.process_time()
    judgments = judge_inputs(INPUTS, judge, ESNLI_JUDGING)
    counts = Counter(
        "unscored" if actual is None else "correct" if actual == expected else "misread"
        for index, judgment in enumerate(judgments)
        for actual, expected in ((judgment.relevant, index % 2), (judgment.faithfulness, index % 101))
    )
    seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_seconds
    print(f"{len(judgments)} rows, {dict(counts)}, {judge.usage.calls} calls, {seconds:.1f} s ({cpu_seconds:.1f} CPU)")
    return seconds


def measure_faults():
    with start_server(respond_with_faults) as server:
        print("30% faults:")
        run_judge(concurrency=64, timeout=TIMEOUT_SECONDS)
        print("Again, with the server healthy:")
        server.send(respond_correctly)
        server.recv()
        run_judge(concurrency=64)


def measure_throughput():
    with start_server(respond_slowly):
        print("200 ms of latency:")
        print(f"{ROW_COUNT / run_judge(concurrency=64):.0f} rows a second")


if __name__ == "__main__":
    measure_faults()
    measure_throughput()
