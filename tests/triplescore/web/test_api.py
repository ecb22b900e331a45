import pytest

from kb import SemanticFeatures
from triplescore import TripleScorer

PAIRS = [
    ("Adam Mickiewicz", "Poet"),
    ("Ada Lovelace", "Politician"),
    ("Adam Mickiewicz", "Playwright"),
]


def get(client, route, **parameters):
    return client.get(f"/api/{route}", params=parameters).json()


def test_search_finds_words_inside_names(client):
    (hit,) = get(client, "search", q="lovel")
    assert hit["label"] == "Ada Lovelace"
    assert "profession" in hit["entity_of"]
    assert get(client, "entity", name="Poet")["type_of"] == ["profession"]


def test_scores_and_explanations_are_the_librarys(client, sample_base):
    scorer = TripleScorer(sample_base, "profession")
    batch = client.post("/api/score", json={"pairs": PAIRS}).json()
    assert [(row["entity"]["label"], row["type"]["label"]) for row in batch] == PAIRS
    assert [row["score"] for row in batch] == scorer.predict(PAIRS).tolist()
    entity, type = PAIRS[0]
    assert get(client, "score", entity=entity, type=type)["score"] == batch[0]["score"]
    why = get(client, "explain", entity=entity, type=type)
    assert why.pop("predicate_labels")
    assert why == scorer.explain(entity, type).to_dict()


def test_rankings_come_in_pages(client):
    whole = get(client, "rank", type="Poet")
    scores = [row["score"] for row in whole["scores"]]
    assert scores == sorted(scores, reverse=True)
    part = get(client, "rank", type="Poet", offset=1, limit=2)
    assert part == {"total": len(scores), "scores": whole["scores"][1:3]}


def test_features_are_the_librarys(client, sample_base):
    names = ["Ada Lovelace", "Abraham Lincoln"]
    served = client.post("/api/features", json={"name": "neighbours", "entities": names}).json()
    transformer = SemanticFeatures(sample_base, ["neighbours"])
    columns = transformer.fit_transform(names).toarray().T.tolist()
    expected = dict(zip(transformer.get_feature_names_out(), map(tuple, columns), strict=True))
    assert dict(zip(served["features"], zip(*served["rows"], strict=True), strict=True)) == expected


def test_no_request_names_a_file(client, tmp_path):
    (file := tmp_path / "own.rq").write_text("SELECT ?secret { $entity ?secret ?o }")
    for asked in ({"name": str(file)}, {"query": f"#+ use: {file}\nSELECT * {{ $entity ?p ?o }}"}):
        answer = client.post("/api/features/preview", json=asked)
        assert (answer.status_code, "secret" in answer.text) == (400, False)
    assert client.get("/static/%2e%2e/app.py").status_code == 404


@pytest.mark.parametrize(
    "url, body, status, words",
    [
        ("entity?name=Ada Lovelance", None, 404, 'Did you mean "Ada Lovelace"'),
        ("entity?name=%00%ff", None, 404, "not in the store"),
        ("search?q=a&limit=0", None, 400, "limit"),
        ("score?entity=Poet", None, 400, "type"),
        ("score?entity=Poet&type=Poet&relation=hobby", None, 400, "nationality or profession"),
        ("rank", None, 400, "an entity or a type"),
        ("paths?from=Poet&to=Poet&max_length=4", None, 400, "max_length"),
        ("nothing", None, 404, "/docs"),
        ("score", b'{"pairs": [["a"]]}', 400, "pairs"),
        ("score", b'{"pairs": [["\\ud800", "Poet"]]}', 400, "pairs"),
        ("score", b"{", 400, "JSON"),
        ("table", b'{"query": "ASK {}", "bind": {"x": "Poet"}}', 400, "no variable x"),
    ],
)
def test_bad_input_gets_a_message(client, url, body, status, words):
    headers = {"Content-Type": "application/json"}
    answer = client.request("POST" if body else "GET", f"/api/{url}", content=body, headers=headers)
    assert answer.status_code == status
    assert words in answer.json()["error"]


def test_a_store_without_relations_serves_paths_and_tables(serve, small_base):
    client = serve(small_base)
    assert "type-like" in get(client, "score", entity="Ada", type="London")["error"]
    found = get(client, "paths", **{"from": "London", "to": "Ada"})
    assert [len(kind["examples"][0]["iris"]) for kind in found["kinds"]] == [2, 3]
    assert found["kinds"][0]["examples"][0]["labels"] == ["London", "Ada"]
    assert set(found["predicate_labels"].values()) == {"born in", "knows", "lives in"}

    def table(query, **more):
        return client.post("/api/table", json={"query": query, **more}).json()

    assert table("SELECT * { ?s ?p ?o }", limit=2)["has_more"]
    assert table("ASK {}")["rows"][0][0]["text"] == "true"
    assert table("SELECT ?s { ?s <a:none> ?o }")["rows"] == []
    cells = {
        row[2]["text"]: row[2]["is_node"]
        for row in table("DESCRIBE <http://example.org/ada>")["rows"]
    }
    assert (cells["London"], cells["one\ntwo <result>"]) == (True, False)


def test_a_later_load_shows(serve, small_base, run_kb, tmp_path):
    client = serve(small_base)
    assert get(client, "search", q="paris") == []
    label = "<http://www.w3.org/2000/01/rdf-schema#label>"
    (tmp_path / "more.nt").write_text(f'<http://example.org/p> {label} "Paris" .\n')
    run_kb("load", "more.nt", store=small_base.path)
    assert get(client, "search", q="paris")[0]["label"] == "Paris"
    assert client.get("/sparql", params={"query": 'ASK { ?s ?p "Paris" }'}).json()["boolean"]


def test_training_is_reported(client, held_training, serve, sample_base):
    client = serve(sample_base)
    assert {one["status"] for one in get(client, "status")["relations"]} == {"training"}
    answer = client.get("/api/rank?type=Poet")
    assert (answer.status_code, answer.json()["code"]) == (503, "training")
    assert "retry-after" in answer.headers
    assert get(client, "search", q="ada")


def test_failed_training_is_reported(client, serve, sample_base):
    client = serve(sample_base, scoring={"seed": -1})
    while (answer := get(client, "rank", type="Poet"))["code"] == "training":
        pass
    assert "seed" in answer["error"]
    assert "failed" in {one["status"] for one in get(client, "status")["relations"]}


def test_the_command_says_why_it_cannot_start(client, run_kb, sample_base, tmp_path):
    busy = run_kb("serve", "--port", client.base_url.port, store=sample_base.path, check=False)
    assert "another --port" in busy.stderr
    assert "no store" in run_kb("serve", "--port", 0, store=tmp_path / "no", check=False).stderr


def test_facts_are_checked_suggested_and_explained(client):
    facts = [("Isaac Newton", "profession", job) for job in ("Physicist", "Actor")]
    physicist, actor = client.post("/api/check", json={"triples": facts}).json()
    assert physicist["value"]["label"] == "Physicist"
    assert physicist["probability"] > 10 * actor["probability"]
    for route, sign in (("check", 1), ("suggest", -1)):
        listed = client.get(f"/api/{route}", params={"relation": "profession", "limit": 5}).json()[
            "facts"
        ]
        chances = [sign * fact["probability"] for fact in listed]
        assert len(chances) == 5 and chances == sorted(chances)
    why = client.get(
        "/api/check/explain",
        params=dict(zip(("entity", "relation", "value"), facts[0], strict=True)),
    ).json()
    assert why["is_stored"] and why["rules"][0]["weight"] > 0
    assert client.get("/api/suggest", params={"entity": "Isac Newton"}).status_code == 404
