import shutil
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Event

import httpx
import pytest

from kb import InputError
from triplescore import TripleScorer
from triplescore.web.server import listen

ENDLESS = "SELECT (COUNT(*) AS ?n) { ?a ?b ?c . ?d ?e ?f . ?g ?h ?i }"
NGINX = """daemon off; pid nginx.pid; error_log stderr; events {{}}
http {{ access_log off; client_body_temp_path .; proxy_temp_path .; server {{ listen {address};
  location /kb/ {{ proxy_pass {target}/; proxy_set_header Host $http_host; }} }} }}"""


def test_an_address_other_than_loopback_needs_a_token(monkeypatch):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it listened"))
    with pytest.raises(InputError, match="KB_TOKEN"):
        listen(0, "0.0.0.0")


def test_a_token_guards_all_but_the_page_itself(serve, small_base):
    client = serve(small_base, token="s3cret")
    for url in ("/api/status", "/sparql?query=ASK{}", "/openapi.json"):
        given = [
            {},
            {"Authorization": "Bearer s3cre"},
            {"Authorization": "Bearer s3cret", "Host": "kb.example"},
        ]
        assert [client.get(url, headers=one).status_code for one in given] == [401, 401, 200]
    assert client.get("/").status_code == 200


def test_the_page_works_behind_nginx_under_a_prefix(page, serve, small_base, tmp_path):
    from playwright.sync_api import expect

    if not (nginx := shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")):
        pytest.skip("nginx is not installed")
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    target = str(serve(small_base, token="s3cret").base_url).rstrip("/")
    (tmp_path / "nginx.conf").write_text(NGINX.format(address=address, target=target))
    with subprocess.Popen([nginx, "-p", tmp_path, "-c", "nginx.conf"]) as proxy:
        try:
            while not (tmp_path / "nginx.pid").exists() and proxy.poll() is None:
                time.sleep(0.02)
            page.goto(f"http://{address}/kb/docs")
            page.get_by_label("Token").fill("s3cret")
            page.keyboard.press("Enter")
            expect(page.get_by_text("/api/search")).to_be_visible()
            page.goto(f"http://{address}/kb/#/entity?name=Ada")
            expect(page.get_by_role("link", name="London")).to_be_visible()
        finally:
            proxy.terminate()


def test_a_query_stops_when_its_client_goes_away(client):
    def abandon(_):
        with suppress(httpx.TimeoutException):
            client.get("/sparql", params={"query": ENDLESS}, timeout=1)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(abandon, range(4)))
    assert client.get("/sparql", params={"query": "ASK{}"}, timeout=15).status_code == 200


def test_a_batch_can_report_unknown_names_row_by_row(client):
    batch = {"pairs": [["Marie Curie", "Chemst"], ["Marie Curie", "Chemist"], ["Nobody", "Poet"]]}
    assert client.post("/api/score", json=batch).status_code == 404
    rows = client.post("/api/score", json=batch | {"on_unknown": "report"}).json()
    assert [row.get("name") for row in rows] == ["Chemst", None, "Nobody"] and rows[1]["score"] > 3


def test_old_models_answer_while_new_ones_train(serve, own_copy, write_rows, monkeypatch):
    client = serve(own_copy)

    def settled():
        while any(
            one["status"] == "training" for one in client.get("/api/status").json()["relations"]
        ):
            time.sleep(0.05)

    def score():
        return client.get("/api/score", params={"entity": "Marie Curie", "type": "Chemist"}).json()[
            "score"
        ]

    settled()
    before, release, fit = score(), Event(), TripleScorer.fit
    monkeypatch.setattr(TripleScorer, "fit", lambda self: release.wait() and fit(self))
    own_copy.load(write_rows("profession.train", [("Marie Curie", "Chemist", 0)]))
    try:
        assert score() == before > 0 and client.get("/api/status").json()["is_stale"]
    finally:
        release.set()
    settled()
    assert score() == 0


def test_messages_are_in_words_and_answers_raise_no_warning(client, recwarn):
    assert client.get("/api/entity").json()["error"] == 'Give a value for "name".'
    for entity, type in (
        ("Marie Curie", "Chemist"),
        ("Marie Curie", "France"),
        ("Jane Austen", "Actor"),
    ):
        assert (
            client.get("/api/explain", params={"entity": entity, "type": type}).status_code == 200
        )
    assert not [one for one in recwarn if "serializ" in str(one.message).lower()]


@pytest.mark.parametrize(
    ("query", "problem"),
    [
        ("SELCT ?s\n{ ?s ?p ?o }\n", "line 1: .*SELCT. Write SELECT"),
        ("SELECT ?s, ?p\n{ ?s ?p ?o }\n", "line 1: .*no commas"),
        (
            "SELECT ?s {\n FILTER(?s != ?o\n ?s ?p ?o\n}",
            r"line 2: .*\( on this line is never closed",
        ),
        ("SELECT ?s (COUNT(*) AS ?n)\n{ ?s ?p ?o\n}", r"line 1: .*GROUP BY \?s"),
    ],
)
def test_a_slip_is_blamed_on_its_own_line(sample_base, query, problem):
    with pytest.raises(InputError, match=problem):
        sample_base.query(query)
