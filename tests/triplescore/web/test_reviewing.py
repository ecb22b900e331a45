"""The page as a reviewer and a writer of queries use it."""

from itertools import groupby

import pytest
from playwright.sync_api import expect

from triplescore import TripleScorer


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


def test_the_editor_asks_for_what_a_query_needs(page, visit):
    visit("sparql")
    editor, entity = page.get_by_label("Query"), page.get_by_role("combobox", name="$entity")
    editor.fill("SELECT ?class {\n#+ use: hypernyms\n}")
    entity.fill("Marie Curie")
    editor.fill("SELECT ?p { $entity ?p $target }")
    page.get_by_role("button", name="Preview features").click()
    expect(page.get_by_label("Results")).to_contain_text("Choose a value for $target")
    editor.fill("SELECT * { ?entity ns:people.person.nationality $entityType } # $entity")
    editor.press("Control+Enter")
    expect(page.get_by_label("Results")).to_contain_text("191 in all")
    expect(entity).to_be_hidden()


def test_an_endless_query_stops(page, visit):
    visit("sparql?query=SELECT (COUNT(*) AS ?n) { ?a ?b ?c . ?d ?e ?f . ?g ?h ?i }")
    page.get_by_role("button", name="Run").click()
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_role("alert")).to_have_text("Stopped.")


def test_a_bad_file_is_flagged_and_previews_are_exact(page, visit, serve, small_base, tmp_path):
    (tmp_path / "broken.rq").write_text("#+ use: nothing\nSELECT ?a {}")
    visit("sparql", serve(small_base, scoring={"queries": [tmp_path]}))
    expect(page.get_by_role("button", name="broken")).to_contain_text("fault")
    page.get_by_role("button", name="broken").click()
    expect(page.locator(".editor .faulty")).to_contain_text("use: nothing")
    values = "VALUES (?k ?value) { (1 0.0004) (2 1234567.5) }"
    query = f"SELECT ?k ?value {{ $entity <http://example.org/knows> $target {values} }}"
    page.get_by_role("textbox", name="Query").fill(query)
    page.get_by_role("button", name="Preview features").click()
    for value in ("0.0004", "1234567.5"):
        expect(page.get_by_role("cell", name=value)).to_be_visible()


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


def test_undo_takes_back_the_last_decision_even_on_the_page_before(page, visit):
    visit("review?relation=profession")
    rows, number = page.locator(".queued"), page.get_by_label("Page", exact=True)
    expect(page.locator(".why .description")).to_be_visible()
    for key in "rur":
        page.keyboard.press(key)
    expect(rows.first).to_contain_text("to retract")
    expect(page.get_by_role("button", name="Download 1 change")).to_be_visible()
    rows.last.click()
    page.keyboard.press("r")
    expect(number).to_have_value("2")
    page.keyboard.press("u")
    expect(number).to_have_value("1")
    expect(rows.last).not_to_contain_text("to retract")
    expect(page.get_by_role("button", name="Download 1 change")).to_be_visible()


def test_a_late_page_does_not_take_the_keys_from_the_one_in_view(page, visit):
    visit("review?relation=profession")
    rows, held = page.locator(".queued"), []
    page.route("**/api/check?*offset=12*", lambda route: held.append(route))
    rows.last.click()
    with page.expect_request("**/api/check?*offset=12*"):
        page.keyboard.press("r")
    page.keyboard.press("u")
    expect(rows.first).to_have_attribute("aria-current", "true")
    with page.expect_request_finished(lambda request: "offset=12" in request.url):
        held[0].continue_()
    # One more round trip lets the page read the late answer.
    page.evaluate("fetch('api/status').then((answer) => answer.ok)")
    page.keyboard.press("r")
    expect(rows.first).to_contain_text("to retract")


def test_on_a_phone_a_tapped_fact_shows_its_reasons(page, visit):
    page.set_viewport_size({"width": 360, "height": 600})
    visit("review?relation=profession")
    page.locator(".queued").nth(1).click()
    expect(page.locator(".why .plain li").first).to_be_in_viewport()


def test_the_next_page_starts_in_view_and_has_its_own_address(page, visit, serve, make_base):
    links = [f"<a:s> <a:p{n}> <a:o> .\n" for n in range(30)]
    visit("paths?from=<a:s>&to=<a:o>&page=99", serve(make_base({"graph.nt": "".join(links)})))
    number = page.get_by_label("Page", exact=True)
    expect(number).to_have_value("3")
    number.fill("1")
    number.press("Enter")
    expect(page.get_by_role("button", name="Previous")).to_be_disabled()
    page.get_by_role("button", name="Next").click()
    expect(number).to_have_value("2")
    expect(page.locator(".kind header").first).to_be_in_viewport()
    page.reload()
    expect(number).to_have_value("2")


def test_facts_stand_together_by_relation(page, visit):
    visit("entity?name=Paris")
    cells = page.locator(".facts", has_text="Facts that name it").locator("td:last-child")
    expect(cells.first).to_be_visible()
    runs = [relation for relation, _ in groupby(cells.all_inner_texts())]
    assert len(runs) == len(set(runs)) > 1


def test_only_types_of_the_entitys_relations_are_offered(page, visit, serve, make_base):
    files = {"profession.kb": "Ann\tActor\nBo\tActuary\n", "genre.kb": "Heat\tAction\n"}
    visit("entity?name=Ann", serve(make_base(files)))
    page.get_by_role("combobox", name="Another type").fill("Act")
    expect(page.get_by_role("option").locator("strong")).to_have_text(["Actor", "Actuary"])


def test_namesakes_are_a_choice(page, visit, serve, make_base):
    label = "<http://www.w3.org/2000/01/rdf-schema#label>"
    graph = "".join(f'<http://example.org/{id}> {label} "Georgia" .\n' for id in ("a", "b"))
    visit("entity?name=Georgia", serve(make_base({"graph.nt": graph})))
    expect(page.get_by_role("alert")).to_contain_text('Several nodes are called "Georgia"')
    page.get_by_role("link", name="example.org/b").click()
    expect(page.locator("h1")).to_have_text("Georgia")


def test_a_relation_that_was_given_as_an_iri_shows_in_words(page, visit, serve, small_base):
    visit("entity?name=Ada", serve(small_base, relations=["http://example.org/bornIn"]))
    expect(page.locator("h2.relation")).to_have_text("born in")
    page.locator(".why h2").get_by_role("link", name="London").click()
    expect(page.locator(".ranked")).to_contain_text("Ada")


def test_a_store_with_nothing_to_score_has_somewhere_to_start(page, visit, serve, small_base):
    server = serve(small_base)
    visit("api", server)
    operation = page.locator(".operation", has_text="/api/patch")
    operation.locator("summary").click()
    operation.get_by_role("button", name="Send").click()
    expect(operation).to_contain_text("200 from")
    visit("", server)
    page.get_by_role("link", name="knows").click()
    expect(page.get_by_label("Relation")).to_have_value("knows")


@pytest.mark.parametrize("predicate", ["bornIn", "P19", "person.birth.place"])
def test_scores_load_into_their_relation_whatever_its_name(
    page, visit, serve, make_base, tmp_path, predicate
):
    iri, label = f"http://example.org/{predicate}", "<http://www.w3.org/2000/01/rdf-schema#label>"
    graph = "".join(f"<a:person{n}> <{iri}> <a:town{n % 3}> .\n" for n in range(12))
    base = make_base({"graph.nt": f'{graph}<http://example.org/P19> {label} "b. in/at" .\n'})
    visit("review?queue=unsure", serve(base, relations=[iri]))
    page.locator(".why").get_by_role("button", name="1", exact=True).click()
    with page.expect_download() as saved:
        page.get_by_role("button", name="Download 1 score").click()
    saved.value.save_as(file := tmp_path / saved.value.suggested_filename)
    base.load(file)
    assert TripleScorer(base, iri).scores().filter("is_human")["score"].to_list() == [1]
