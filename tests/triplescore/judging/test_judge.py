"""`kb judge` against a mock of the chat API on loopback."""

import json
import signal
import subprocess
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from types import SimpleNamespace

import pytest

from kb import KbError
from triplescore import Judge, TripleScorer
from triplescore.judging.questions import scores_in

pytest.importorskip("openai")
KEY = "sk-not-a-real-key"


@pytest.fixture
def chat(monkeypatch):
    """`reply(number, request)` may give (status, text); by default every type gets 3."""
    mock = SimpleNamespace(asked=[], reply=lambda *_: None)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            lines = request["messages"][0]["content"].splitlines()
            entity = next(json.loads(line) for line in lines if '"values": [' in line)
            mock.asked.append(entity["name"])
            mock.key, usual = (
                self.headers["Authorization"],
                json.dumps(dict.fromkeys(entity["values"], 3)),
            )
            status, text = mock.reply(len(mock.asked), request) or (200, usual)
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Retry-After", "0.01")
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": {"content": text}}]}).encode())

        def log_message(self, *_):
            pass

    monkeypatch.setenv("KB_API_KEY", KEY)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        mock.url = f"http://127.0.0.1:{server.server_port}/v1"
        yield mock
        server.shutdown()


def judge(base):
    return Judge(TripleScorer(base, "profession"), "mock")


def test_answers_become_opinions_and_nobody_is_asked_twice(own_copy, chat):
    chat.reply = lambda number, _: {
        1: (429, ""),
        2: (503, ""),
        4: (200, "I would rather not."),
    }.get(number)
    assert judge(own_copy).ask(chat.url, limit=5, jobs=1)[:3] == (4, 1, 0)
    assert judge(own_copy).ask(chat.url, limit=3).answered == 3
    assert len(set(chat.asked)) == len(chat.asked) - 2 == 8
    scores = TripleScorer(own_copy, "profession").scores().drop_nulls("opinions")
    assert set(scores["entity"]) == set(chat.asked) - {chat.asked[3]} and set(
        scores["opinions"]
    ) == {3}
    assert chat.key == f"Bearer {KEY}"
    assert not any(KEY.encode() in path.read_bytes() for path in own_copy.path.rglob("*.json*"))


def test_a_server_that_takes_no_schema_is_asked_plainly(own_copy, chat):
    chat.reply = lambda _, request: (400, "unknown field") if "response_format" in request else None
    assert judge(own_copy).ask(chat.url, limit=3, jobs=1).answered == len(chat.asked) - 1 == 3


@pytest.mark.parametrize("status", [400, 401, 404])
def test_a_lasting_error_stops_the_run_keeps_what_came_and_hides_the_key(own_copy, chat, status):
    chat.reply = lambda number, _: (status, f"bad {KEY}") if number > (status != 400) else None
    with pytest.raises(KbError) as raised:
        judge(own_copy).ask(chat.url, jobs=1)
    assert KEY not in str(raised.value) and len(chat.asked) < 15
    assert ("opinions" in TripleScorer(own_copy, "profession").scores().columns) == (status != 400)


def test_a_killed_run_has_kept_its_answers(own_copy, chat):
    chat.reply = lambda number, _: time.sleep(2) if number == 4 else None
    options = ["--url", chat.url, "--model", "mock", "--relation", "profession", "--jobs", "1"]
    with subprocess.Popen(
        [sys.executable, "-m", "triplescore", "judge", *options, "--store", own_copy.path]
    ) as run:
        while len(chat.asked) < 4 and run.poll() is None:
            time.sleep(0.01)
        run.send_signal(signal.SIGKILL)
    judge(own_copy).ask(chat.url, limit=2)
    assert not set(chat.asked[:3]) & set(chat.asked[3:])
    assert (
        TripleScorer(own_copy, "profession").scores().drop_nulls("opinions")["entity"].n_unique()
        == 5
    )


def test_a_dry_run_sends_nothing_and_no_entity_is_its_own_example(
    own_copy, chat, run_kb, write_rows
):
    own_copy.load(
        write_rows(
            "profession.train", [("Marie Curie", "Chemist", 6), ("Jane Austen", "Novelist", 7)]
        )
    )
    asked = write_rows("profession.test", [("Marie Curie", "Physicist")])
    shown = run_kb(
        "judge", asked, "--url", chat.url, "--model", "mock", "--dry-run", store=own_copy.path
    ).stdout
    assert (
        "1 requests" in shown
        and "Jane Austen" in shown
        and shown.count('name\\": \\"Marie Curie') == 1
    )
    assert not chat.asked


@pytest.mark.parametrize(
    ("answer", "scores"),
    [
        ('Well {so}:\n```json\n{"poet": 7, "Cook {x}": "0", "Other": 7}\n```', [7, 0]),
        ('{"Poet": 7}', None),
        ('{"Poet": 8, "Cook {x}": 1}', None),
        ('{"Poet": true, "Cook {x}": 1}', None),
    ],
)
def test_only_whole_answers_on_the_asked_types_count(answer, scores):
    assert scores_in(answer, ["Poet", "Cook {x}"]) == scores
