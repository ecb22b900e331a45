"""The page as a reviewer and a writer of queries use it."""

import json

import pytest
from playwright.sync_api import expect

from triplescore import FactChecker, TripleScorer


@pytest.fixture
def visit(page, client):
    return lambda view, server=client: page.goto(f"{server.base_url}/#/{view}")


def download(page, name, folder):
    with page.expect_download() as saved:
        page.get_by_role("button", name=name).click()
    saved.value.save_as(folder / saved.value.suggested_filename)
    return folder / saved.value.suggested_filename


def test_decisions_outlive_a_reload_and_load_into_the_store(page, visit, own_copy, tmp_path):
    checker, scorer = FactChecker(own_copy), TripleScorer(own_copy, "profession")
    doubtful, missing = (
        checker.doubtful("profession").row(0)[:3],
        checker.suggest(None, "profession").row(0)[:3],
    )
    unsure = scorer.unsure(1).row(0)[:2]
    for queue, key, tag in (
        ("doubtful", "r", "to retract"),
        ("suggested", "a", "to add"),
        ("unsure", "1", "scored 1"),
    ):
        visit(f"review?relation=profession&queue={queue}")
        page.reload()
        expect(page.locator(".why .verdict")).to_be_visible()
        page.keyboard.press(key)
        page.reload()
        expect(page.locator(".queued").first).to_contain_text(tag)
    own_copy.load(
        download(page, "Download 2 changes", tmp_path), download(page, "Download 1 score", tmp_path)
    )
    assert not checker.explain(*doubtful).is_stored and checker.explain(*missing).is_stored
    assert scorer.predict([unsure]).tolist() == [1]


def test_a_type_shows_its_facts_and_a_list_has_pages(page, visit):
    visit("entity?name=United Kingdom")
    expect(page.get_by_role("heading", name="As a nationality")).to_be_visible()
    expect(page.get_by_role("cell", name="nationality").first).to_be_visible()
    visit("sparql?query=SELECT * { ?s ?p ?o }")
    page.get_by_role("button", name="Run").click()
    expect(page.get_by_role("button", name="Previous")).to_be_disabled()
    page.get_by_label("Page", exact=True).fill("3")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Previous")).to_be_enabled()


def test_another_type_is_scored_on_enter_and_comes_into_view(page, visit):
    page.set_viewport_size({"width": 360, "height": 600})
    visit("entity?name=Marie Curie")
    page.get_by_role("combobox", name="Another type").press_sequentially("Actor\n")
    expect(page.locator(".why h2")).to_have_text("Marie Curie: Actor")
    expect(page.locator(".why h2")).to_be_in_viewport()


def test_search_takes_the_new_hit_and_never_guesses(page, visit):
    visit("")
    box = page.get_by_role("combobox", name="Search")
    box.fill("curie")
    expect(page.get_by_role("option").first).to_be_visible()
    box.fill("lovelace")
    for key in ("ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("h1")).to_have_text("Ada Lovelace")
    visit("paths?from=Marie Curry&to=Chemist")
    page.get_by_role("link", name="Marie Curie").click()
    expect(page.locator(".kind").first).to_be_visible()


def test_the_editor_keeps_completes_stops_and_saves(page, visit, tmp_path):
    visit("sparql")
    editor = page.get_by_role("textbox", name="Query")
    editor.fill("SELECT ?who { ?who ")
    editor.press_sequentially("nationali")
    expect(page.get_by_role("option").first).to_contain_text("people.person.nationality")
    editor.press("Tab")
    editor.press_sequentially("?entityType } # $entity")
    mine = editor.input_value()
    page.get_by_role("button", name="hypernyms").click()
    expect(page.get_by_role("combobox", name="$entity")).to_be_visible()
    editor.press("Control+z")
    page.reload()
    expect(editor).to_have_value(mine)
    editor.press("Control+Enter")
    assert (
        len(json.loads(download(page, "Save as JSON", tmp_path).read_text())["results"]["bindings"])
        == 191
    )
    editor.fill("SELECT ?s,\n?p\n{ ?s ?p ?o }")
    editor.press("Control+Enter")
    expect(page.locator(".editor .faulty")).to_contain_text("SELECT ?s,")
    editor.fill("SELECT (COUNT(*) AS ?n) { ?a ?b ?c . ?d ?e ?f . ?g ?h ?i }")
    editor.press("Control+Enter")
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_role("alert")).to_have_text("Stopped.")
    editor.fill("SELECT ?class {\n#+ use: hypernyms\n}")
    expect(page.get_by_role("combobox", name="$entity")).to_be_visible()


def test_a_bad_file_is_flagged_and_previews_are_exact(page, visit, serve, small_base, tmp_path):
    (tmp_path / "broken.rq").write_text("#+ use: nothing\nSELECT ?a {}")
    visit("sparql", serve(small_base, scoring={"queries": [tmp_path]}))
    expect(page.get_by_role("button", name="broken")).to_contain_text("fault")
    query = "SELECT ?value { $entity <http://example.org/knows> $target VALUES ?value { 0.0004 } }"
    page.get_by_role("textbox", name="Query").fill(query)
    page.get_by_role("button", name="Preview features").click()
    expect(page.get_by_role("cell", name="0.0004")).to_be_visible()


def test_an_open_page_follows_a_load(page, visit, serve, own_copy, write_rows):
    visit("entity?name=Marie Curie", serve(own_copy))
    bar = page.locator("a.bar", has_text="Chemist")
    expect(bar).to_be_visible()
    own_copy.load(write_rows("profession.train", [("Marie Curie", "Chemist", 0)]))
    expect(bar).to_contain_text("human score")


def test_every_example_body_of_the_api_works(page, visit):
    visit("api")
    expect(page.locator(".operation").first).to_be_visible()
    for operation in page.locator(".operation", has=page.locator("textarea")).all():
        operation.locator("summary").click()
        operation.get_by_role("button", name="Send").click()
        expect(operation).to_contain_text("200 from")
