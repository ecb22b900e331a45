"""The editor and the downloads, which lean on what browsers do differently."""

import csv
import json
import shutil
import subprocess
import time

import pytest

from triplescore import FactChecker, TripleScorer

EDITOR = ".editor textarea"
NATIONALS = "SELECT ?who { ?who ns:people.person.nationality ?country }"


def eventually(look, seconds=30):
    """The first true answer of `look`."""
    deadline = time.monotonic() + seconds
    while not (seen := look()):
        assert time.monotonic() < deadline, "the page never got there"
        time.sleep(0.03)
    return seen


class Tab:
    """What both drivers can do, given `go`, `reload`, `evaluate`, `click`, `type` and `press`."""

    def read(self, selector, field="textContent"):
        found = f"document.querySelectorAll({json.dumps(selector)})"
        return self.evaluate(f"[...{found}].map((one) => one.{field})")

    def wait_for(self, selector, text="", field="textContent"):
        eventually(lambda: any(text in one for one in self.read(selector, field)))

    def open(self, view, sign):
        self.go("about:blank")
        self.go(f"{self.address}/#/{view}")
        self.wait_for(sign)

    def write(self, query):
        self.click("//textarea")
        self.press("Control+a")
        self.type(query)

    def push(self, button):
        self.wait_for("button", button)
        self.click(f'//button[contains(., "{button}")]')

    @property
    def query(self):
        return self.read(EDITOR, "value")[0]


class ChromiumTab(Tab):
    def __init__(self, page, address, folder):
        self.page, self.address, self.folder = page, address, folder
        self.go, self.reload = page.goto, page.reload
        self.evaluate, self.click = page.evaluate, page.click
        self.type, self.press = page.keyboard.type, page.keyboard.press

    def download(self, button, name):
        with self.page.expect_download() as saved:
            self.push(button)
        assert saved.value.suggested_filename == name
        saved.value.save_as(self.folder / name)
        return self.folder / name


class FirefoxTab(Tab):
    def __init__(self, driver, address, folder):
        self.driver, self.address, self.folder = driver, address, folder
        self.go, self.reload = driver.navigate, driver.refresh

    def evaluate(self, expression):
        return self.driver.execute_script(f"return {expression}", sandbox=None)

    def click(self, xpath):
        self.driver.find_element("xpath", xpath).click()

    def type(self, text):
        self._keys().send_keys(text.replace("\n", self._code("Enter"))).perform()

    def press(self, chord):
        keys, codes = self._keys(), list(map(self._code, chord.split("+")))
        for code in codes:
            keys.key_down(code)
        for code in reversed(codes):
            keys.key_up(code)
        keys.perform()

    def download(self, button, name):
        self.push(button)
        # Firefox makes an empty file first, and renames the whole one over it.
        file = self.folder / name
        eventually(lambda: file.exists() and file.stat().st_size)
        return file

    def _keys(self):
        return self.driver.actions.sequence("key", "keyboard")

    @staticmethod
    def _code(key):
        from marionette_driver.keys import Keys

        return getattr(Keys, key.removeprefix("Arrow").upper(), key)


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    """A driver, and the folder that downloads go to. Playwright cannot drive a stock Firefox."""
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if not program:
        pytest.skip("these tests need firefox-esr or firefox on PATH")
    from marionette_driver.marionette import Marionette

    profile, downloads = map(tmp_path_factory.mktemp, ("profile", "downloads"))
    preferences = {
        "marionette.port": 0,
        "network.proxy.type": 0,
        "browser.download.folderList": 2,
        "browser.download.dir": str(downloads),
        "browser.download.alwaysOpenPanel": False,
    }
    (profile / "user.js").write_text(
        "".join(f'user_pref("{name}", {json.dumps(to)});\n' for name, to in preferences.items())
    )
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen([*command, "about:blank"]) as process:
        try:
            chosen = profile / "MarionetteActivePort"
            port = eventually(lambda: chosen.exists() and chosen.read_text(), seconds=90)
            driver = Marionette(port=int(port))
            driver.start_session()
            yield driver, downloads
            driver.delete_session()
        finally:
            process.kill()


@pytest.fixture(params=["chromium", "firefox"])
def tab(request, client, tmp_path):
    address = str(client.base_url)
    if request.param == "chromium":
        return ChromiumTab(request.getfixturevalue("page"), address, tmp_path)
    driver, downloads = request.getfixturevalue("firefox")
    for file in downloads.iterdir():
        file.unlink()
    tab = FirefoxTab(driver, address, downloads)
    tab.open("paths", "h1")
    tab.evaluate("localStorage.clear()")
    return tab


def test_typed_text_is_coloured_and_a_fault_is_marked(tab):
    tab.open("sparql", EDITOR)
    tab.write('select ?s, ?p # <b>who</b>\nWHERE { ?s kb:label "a # b" }')
    assert tab.read(".editor .keyword") == ["select", "WHERE"]
    assert tab.read(".editor .variable") == ["?s", "?p", "?s"]
    assert tab.read(".editor :is(.comment, .term, .string)") == [
        "# <b>who</b>",
        "kb:label",
        '"a # b"',
    ]
    tab.press("Control+Enter")
    tab.wait_for("[role=alert]", "Line 1: syntax error: SELECT takes no commas")
    tab.wait_for(".editor .faulty", "select ?s,")


def test_the_coloured_copy_wraps_as_the_text_does(tab):
    line = "?someone ns:people.person.nationality/ns:location.location.containedby ?where . " * 9
    tab.open(f"sparql?query={'%0A'.join([line] * 4)}", EDITOR)
    (copy,), (text,) = tab.read(".editor pre", "scrollHeight"), tab.read(EDITOR, "scrollHeight")
    assert copy > 300 and abs(copy - text) <= 2


def test_prefixes_predicates_and_names_are_completed(tab):
    tab.open("sparql", EDITOR)
    tab.write("ASK { ")
    for typed, offered in (("lovel", "ada_lovelace"), ("nationali", "nationality"), ("rd", "rdf:")):
        tab.type(typed)
        tab.wait_for("#completions:not([hidden]) li:first-child", offered)
        tab.press("Tab")
    assert tab.query == "ASK { ns:sample.ada_lovelace ns:people.person.nationality rdf:"
    tab.write("ASK { ?a kb")
    offers = tab.read("#completions strong")
    tab.press("ArrowUp")
    tab.press("Enter")
    assert tab.query == f"ASK {{ ?a {offers[-1]} "
    for aside in ("# nationali", '"a nationali', "filter"):
        tab.write(aside)
        assert tab.read("#completions li") == []


def test_a_query_outlives_a_stored_one_and_a_reload(tab):
    tab.open("sparql", EDITOR)
    tab.write(NATIONALS)
    for back in (lambda: tab.press("Control+z"), lambda: tab.push("Back to my query")):
        tab.push("relation_counts")
        assert "$entity" in tab.query
        back()
        assert tab.query == NATIONALS
        assert tab.read(".editor .variable") == ["?who", "?who", "?country"]
    tab.reload()
    tab.wait_for(EDITOR, NATIONALS, "value")


def test_a_query_and_its_whole_answer_are_saved(tab):
    query = "SELECT ?describe ?o { ?describe ns:people.person.profession ?o }"
    tab.open(f"sparql?query={query}", EDITOR)
    tab.push("Run")
    as_csv = tab.download("Save as CSV", "answer.csv").read_text("utf-8")
    as_json = json.loads(tab.download("Save as JSON", "answer.json").read_text("utf-8"))
    assert len(list(csv.DictReader(as_csv.splitlines()))) == 285
    assert len(as_json["results"]["bindings"]) == 285
    assert tab.download("Download .rq", "query.rq").read_text("utf-8") == query
    tab.write("PREFIX a: <a:#> CONSTRUCT { ?s a:b ?o } { ?s ns:people.person.profession ?o }")
    tab.push("Run")
    assert tab.download("Save as N-Triples", "answer.nt").read_text("utf-8").count(" .\n") == 285


def test_decisions_outlive_a_reload_and_load_into_the_store(tab, own_copy):
    checker, scorer = FactChecker(own_copy), TripleScorer(own_copy, "profession")
    doubtful = checker.doubtful("profession").row(0)[:3]
    missing = checker.suggest(None, "profession").row(0)[:3]
    unsure = scorer.unsure(1).row(0)[:2]
    for queue, key, tag in (
        ("doubtful", "r", "to retract"),
        ("suggested", "a", "to add"),
        ("unsure", "1", "scored 1"),
    ):
        tab.open(f"review?relation=profession&queue={queue}", ".why .verdict")
        tab.press(key)
        tab.reload()
        tab.wait_for(".queued:first-child", tag)
    own_copy.load(
        tab.download("Download 2 changes", "review.rdfp"),
        tab.download("Download 1 score", "profession.review.train"),
    )
    assert not checker.explain(*doubtful).is_stored and checker.explain(*missing).is_stored
    assert scorer.predict([unsure]).tolist() == [1]
