import pytest

OTHER = "https://other.example"


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "localhost.other.example:8000"},
        {"Origin": OTHER},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "image"},
        {"Referer": f"{OTHER}/"},
    ],
)
def test_other_sites_are_refused(client, headers):
    for url in ("/sparql?query=ASK{}", "/api/status"):
        answer = client.get(url, headers=headers)
        assert answer.status_code == 403
        assert "access-control-allow-origin" not in answer.headers


def test_other_sites_may_link_to_the_page_but_not_frame_it(client):
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert "default-src 'none'" in client.get("/", headers=link).headers["content-security-policy"]
    assert client.get("/", headers=link).status_code == 200
    assert client.get("/", headers=link | {"Sec-Fetch-Dest": "iframe"}).status_code == 403


def test_an_origin_can_be_let_in(serve, small_base):
    client = serve(small_base, origins=[OTHER])
    answer = client.get("/sparql?query=ASK{}", headers={"Origin": OTHER})
    assert (answer.status_code, answer.headers["access-control-allow-origin"]) == (200, OTHER)
    assert client.get("/api/status", headers={"Origin": f"{OTHER}.org"}).status_code == 403


def test_a_body_without_a_length_is_bounded_too(client):
    assert client.post("/api/score", content=iter([b" " * 2**20] * 2 + [b" "])).status_code == 413
