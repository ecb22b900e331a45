import shutil
import time
from contextlib import ExitStack, contextmanager
from threading import Event, Thread

import httpx
import pytest

from triplescore.api import TripleScorer
from triplescore.web.app import create_app
from triplescore.web.server import listen, make_server
from triplescore.web.settings import Settings

MARKUP = "<img src=x onerror=alert(1)>"
SMALL_GRAPH = f"""
@prefix : <http://example.org/> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
:ada rdfs:label "Ada" ; :bornIn :london ; :knows :odd ; :motto "one\\ntwo <result>" .
:odd rdfs:label "Odd {MARKUP}" ; rdfs:comment "<script>alert(2)</script>" ; :P1 :london .
:P1 rdfs:label "lives in" .
:london rdfs:label "London" .
:atlantis rdfs:label "Atlantis" .
"""


@contextmanager
def serving(base, **settings):
    """A client of a real server on a free loopback port."""
    server = make_server(create_app(base, Settings(**settings)))
    with listen(0) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
                client.get("/api/status")
                yield client
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda base, **settings: stack.enter_context(serving(base, **settings))


@pytest.fixture(scope="session")
def client(sample_base):
    """The bundled sample, trained."""
    with serving(sample_base) as client:
        while any(r["status"] == "training" for r in client.get("/api/status").json()["relations"]):
            time.sleep(0.2)
        yield client


@pytest.fixture
def small_base(make_base):
    """No type-like relation, and markup in its text."""
    return make_base({"graph.ttl": SMALL_GRAPH})


@pytest.fixture
def held_training(monkeypatch):
    """Training starts only once the event is set."""

    release, fit = Event(), TripleScorer.fit
    monkeypatch.setattr(TripleScorer, "fit", lambda self: release.wait() and fit(self))
    monkeypatch.setattr("triplescore.web.served._SECONDS_TO_WAIT", 0.05)
    yield release
    release.set()


# For one module only: Playwright keeps an event loop running on this thread.
@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if not chromium:
        pytest.skip("browser tests need chromium on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(page, client):
    return lambda view, server=client: page.goto(f"{server.base_url}/#/{view}")


@pytest.fixture
def page(browser):
    """A tab in which a script error, a dialog, a breach of policy or an outside request fails."""
    page, faults = browser.new_page(), []
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
    page.on("request", lambda sent: "//127.0.0.1:" in sent.url or faults.append(sent.url))
    yield page
    page.close()
    assert not faults
