from playwright.sync_api import expect


def test_from_search_to_explanation_by_keyboard(page, visit):
    visit("")
    expect(page.get_by_role("heading", name="profession")).to_be_visible()
    page.keyboard.press("/")
    page.keyboard.type("mickiew")
    expect(page.get_by_role("option")).to_have_count(1)
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    page.locator("a.bar", has_text="Playwright").press("Enter")
    for _ in ("chosen", "reloaded"):
        expect(page.locator(".why h2")).to_have_text("Adam Mickiewicz: Playwright")
        expect(page.locator("a.bar[aria-current=true]")).to_contain_text("Playwright")
        expect(page.locator(".why mark").first).to_be_visible()
        expect(page.locator(".why")).to_contain_text('first sentence says "playwright", after Poet')
        page.reload()
    page.go_back()
    expect(page.locator(".why h2")).to_have_text("Adam Mickiewicz: Poet")


def test_a_pair_named_in_the_address_has_its_bar_marked(page, visit):
    visit("entity?name=Adam Mickiewicz&type=Playwright")
    expect(page.locator("a.bar[aria-current=true]")).to_contain_text("Playwright")


def test_a_type_leads_to_its_persons(page, visit):
    visit("type?name=Mathematician")
    expect(page.locator(".facts").get_by_role("link", name="Ada Lovelace")).to_be_visible()
    page.locator(".ranked").get_by_role("link", name="Ada Lovelace").click()
    expect(page.locator(".why h2")).to_have_text("Ada Lovelace: Mathematician")


def test_the_editor_runs_previews_and_downloads(page, visit):
    visit("sparql?example=neighbours&entity=Ada Lovelace")
    editor = page.get_by_role("textbox", name="Query")
    page.get_by_role("button", name="Preview features").click()
    expect(page.get_by_role("cell", name="neighbours:").first).to_be_visible()
    with page.expect_download() as saved:
        page.get_by_role("button", name="Download").click()
    assert saved.value.suggested_filename == "neighbours.rq"
    assert saved.value.path().read_text() == editor.input_value()
    editor.fill("SELECT *\n{ ) }")
    editor.press("Control+Enter")
    expect(page.get_by_role("alert")).to_contain_text("Line 2")
    editor.fill("SELECT ?type { $entity ?p ?type }")
    editor.press("Control+Enter")
    page.get_by_role("link", name="Mathematician").click()
    expect(page.locator("h1")).to_have_text("Mathematician")


def test_a_link_does_not_run_a_query(page, visit):
    visit("sparql?query=ASK{}")
    expect(page.get_by_label("Results")).to_have_text("Run the query to see its results.")


def test_paths_and_markup_in_the_data(page, visit, serve, small_base):
    visit("paths", serve(small_base))
    page.get_by_role("combobox", name="From").fill("Ada")
    to = page.get_by_role("combobox", name="To", exact=True)
    to.fill("Atlantis")
    to.press("Enter")
    expect(page.get_by_text("No path of up to 3 edges")).to_be_visible()
    to.fill("London")
    to.press("Enter")
    expect(page.locator(".edge text", has_text="lives in")).to_be_visible()
    page.locator(".node", has_text="Odd").click()
    expect(page.locator("h1")).to_have_text("Odd <img src=x onerror=alert(1)>")
    expect(page.get_by_role("cell", name="<script>alert(2)</script>")).to_be_visible()
    expect(page.locator("main img, main script")).to_have_count(0)


def test_scores_appear_when_training_ends(page, visit, held_training, serve, sample_base):
    visit("type?name=Poet", serve(sample_base))
    expect(page.locator("#training")).to_contain_text("Training")
    expect(page.locator("main")).to_contain_text("being trained")
    held_training.set()
    expect(page.get_by_role("link", name="Adam Mickiewicz")).to_be_visible()
    expect(page.locator("#training")).to_be_empty()


def test_the_api_docs_can_be_tried(page, client):
    page.goto(f"{client.base_url}/docs")
    page.get_by_text("/api/search").click()
    page.get_by_role("textbox", name="q", exact=True).fill("lovel")
    page.keyboard.press("Enter")
    expect(page.get_by_text('"label": "Ada Lovelace"')).to_be_visible()


def test_no_view_is_wider_than_a_phone(page, visit):
    page.set_viewport_size({"width": 360, "height": 700})
    for view, sign in {
        "entity?name=Ada Lovelace": ".fact",
        "review": ".verdict",
        "type?name=Poet": ".ranked",
        "paths?from=Ada Lovelace&to=Poet": ".kind svg",
        "sparql": ".examples",
        "api": ".operation",
        "entity?name=Nobody at all": ".error",
        "": ".chips",
    }.items():
        visit(view)
        expect(page.locator(sign).first).to_be_visible()
        assert page.locator("html").evaluate("root => root.scrollWidth") == 360, view
