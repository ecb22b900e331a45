"""Trigger words: the lexicon, the matcher and the sentence splitter."""

import gzip
import re
from pathlib import Path

import pytest
from hypothesis import given, settings, strategies as st

from kb.resources import ONTOLOGIES
from triplescore.triggers import KINDS, SentenceSplitter, find_triggers, matching, triggers_of

ROOT = Path(__file__).parents[3]
CUP = ROOT.parent / "shared" / "data" / "cup"


@pytest.mark.parametrize(
    ("label", "phrase", "kind"),
    [
        ("Actor", "actors", "name"),
        ("Actor", "actresses", "name"),
        ("Businessperson", "businesswomen", "name"),
        ("Entrepreneur", "enterpriser", "synonym"),
        ("Athlete", "runner", "hyponym"),
        ("Athlete", "jumper", "hyponym"),
        ("Scientist", "astrophysicist", "hyponym"),
        ("Musician", "rapper", "hyponym"),
        ("Film Director", "director", "broader"),
        ("theater director", "director", "broader"),
        ("Attorneys in the United States", "lawyer", "broader"),
        ("physicist", "scientist", "broader"),
        ("physicist", "physics", "related"),
        ("association football player", "footballer", "synonym"),
        ("TV Editor", "television editor", "synonym"),
        ("Disc jockey", "DJ", "synonym"),
        ("jazz", "bebop", "hyponym"),
        ("Germany", "Germans", "name"),
        ("United States of America", "U.S.", "name"),
        ("Netherlands", "Dutch", "name"),
        ("Republic of Ireland", "Irish", "name"),
        ("Kingdom of Italy", "Italian", "name"),
        ("Georgia (country)", "Georgian", "name"),
        ("Cote d'Ivoire", "Ivorian", "name"),
        ("Turkey", "Turkish", "name"),
        ("Bavaria", "German", "broader"),
        ("England", "British", "broader"),
        ("United Kingdom", "Welsh", "narrower"),
        ("Soviet Union", "Russian", "narrower"),
        ("Quux wrangler", "quux wranglers", "name"),
        ("Actor", "lead", None),
        ("Actor", "doer", None),
        ("Physicist", "Einstein", None),
        ("Sailor", "jack", None),
        ("Engineer", "person", None),
        ("Soviet Union", "Russia", None),
        ("United States of America", "Georgian", None),
    ],
)
def test_kinds(label: str, phrase: str, kind: str | None) -> None:
    assert dict(triggers_of(label)).get(phrase) == kind


def test_every_listed_country_has_its_adjectives() -> None:
    lines = (ONTOLOGIES / "lexicon" / "countries.tsv").read_text(encoding="utf-8").splitlines()
    rows = [line.split("\t") for line in lines if not line.startswith("#")]
    assert len(rows) > 200
    for names, adjectives, *_ in rows:
        for name in names.split("|"):
            own = {phrase for phrase, kind in triggers_of(name) if kind == "name"}
            assert own >= set(adjectives.split("|")), name


def matches(text: str, *labels: str) -> list[tuple[str, str, bool]]:
    rows = find_triggers([text], labels).rows()
    return [(labels[number], text[start:end], nested) for _, number, start, end, _, nested in rows]


@pytest.mark.parametrize(
    ("text", "label", "expected"),
    [
        ("ACTOR, Actress; factor, actorly", "Actor", ["ACTOR", "Actress"]),
        ("to polish a Polish lens", "Poland", ["Polish"]),
        ("Us, us, the US and U.S.-born", "United States", ["US", "U.S."]),
        ("İİ 😀 \ud800 German-born", "Germany", ["German"]),
        ("Germanß", "Germany", []),
        ("a film-director", "Film director", ["film-director", "director"]),
        ("a film/director", "Film director", ["director"]),
        ("Поэт и пэот", "поэт", ["Поэт"]),
        ("anything - at all", " - ", []),
    ],
)
def test_matching_rules(text: str, label: str, expected: list[str]) -> None:
    assert [found for _, found, _ in matches(text, label)] == expected


def test_only_a_part_of_a_lookalike_is_nested() -> None:
    assert ("Ireland", "Irish", True) in matches("Northern Irish", "Ireland")
    assert ("Northern Ireland", "Northern Irish", False) in matches(
        "Northern Irish", "Northern Ireland"
    )
    assert matches("New England, not England", "England") == [
        ("England", "England", True),
        ("England", "England", False),
    ]
    assert ("Singer", "singer", False) in matches(
        "singer-songwriter", "Singer", "Singer-songwriter"
    )


def test_phrases_do_not_span_texts() -> None:
    assert find_triggers(["New", "Zealand"], ["New Zealand"]).is_empty()


def test_empty_and_bad_input() -> None:
    schema = find_triggers(["poet"], ["Poet"]).schema
    for found in find_triggers([], ["Poet"]), find_triggers(["", "poet"], []):
        assert found.is_empty() and found.schema == schema
    with pytest.raises(TypeError, match="list"):
        find_triggers("a poet", ["Poet"])


def test_batches_do_not_change_the_result(monkeypatch: pytest.MonkeyPatch) -> None:
    texts, labels = ["a poet", "", "é Dutch poet", "none"] * 5, ["Poet", "Netherlands"]
    whole = find_triggers(texts, labels)
    monkeypatch.setattr(matching, "_BATCH", 10)
    assert len(whole) == 15 and find_triggers(texts, labels).equals(whole)


PIECES = ["voice", "Actor", "singer", "songwriter", "Northern", "Irish", "irish", " ", "-", ","]


@settings(deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.sampled_from(PIECES), st.sampled_from([" ", "-", ""])), max_size=12))
def test_agrees_with_a_plain_search(pieces: list[tuple[str, str]]) -> None:
    text = "".join(word + gap for word, gap in pieces)
    labels = ["Actor", "Voice Actor", "Singer", "Singer-songwriter", "Ireland", "Northern Ireland"]
    spans = []
    for number, label in enumerate(labels):
        for phrase, kind in triggers_of(label):
            letters = (f"[{c}{c.upper()}]" if c.islower() else re.escape(c) for c in phrase)
            for hit in re.finditer(rf"\b{''.join(letters)}\b", text.replace("-", " ")):
                spans.append((hit.start(), number, KINDS.index(kind), -hit.end()))
    expected: dict[tuple[int, int], tuple] = {}
    for start, number, rank, back in sorted(spans):
        expected.setdefault((start, number), (0, number, start, -back, KINDS[rank]))
    assert find_triggers([text], labels).drop("nested").rows() == list(expected.values())


FIRST_SENTENCES = [
    "Sam Davis Jr. was a singer from St. Louis.",
    "Jan Smit (b. 1950) is a painter.",
    "Jean Petit, born c. 1450, was a monk.",
    "Michael J. Fox is an actor.",
    'Elwyn "E. B." White was a writer.',
    "Ann Lee was a U.S. Senator.",
    "Ann Lee was a judge in the U.S.",
    "Tom Ray was a pilot in World War I.",
    "Ivan (Russ. Иван (old style)) was a poet.",
    "Wham! was a duo.",
]


@pytest.mark.parametrize("sentence", FIRST_SENTENCES)
@pytest.mark.parametrize("corpus", [[], ["."], ["A fox ran. The white fox hid."], FIRST_SENTENCES])
def test_first_sentence(sentence: str, corpus: list[str]) -> None:
    splitter = SentenceSplitter.train(corpus)
    assert splitter.first_sentence_end(f"{sentence} He died. It rained.") == len(sentence)
    assert splitter.first_sentence_end(sentence) == len(sentence)
    assert splitter.first_sentence_end("") == 0


def test_training_learns_abbreviations() -> None:
    trained = SentenceSplitter.train(["Sie war bzw. ist Malerin. Sie malt.", "Gelb bzw. blau."])
    text = "Sie ist Malerin bzw. Dichterin. Sie malt."
    assert SentenceSplitter().first_sentence_end(text) == len("Sie ist Malerin bzw.")
    assert trained.first_sentence_end(text) == len("Sie ist Malerin bzw. Dichterin.")


@pytest.mark.skipif(not CUP.is_dir(), reason="the Cup excerpt is not beside the checkout")
@pytest.mark.parametrize(("relation", "share"), [("profession", 0.7), ("nationality", 0.85)])
def test_real_descriptions_mention_most_listed_types(relation: str, share: float) -> None:
    def rows(name: str) -> list[list[str]]:
        return [line.split("\t") for line in (CUP / name).read_text("utf-8").splitlines()]

    with gzip.open(CUP / "freebase-person.nt.gz", "rt", encoding="utf-8") as lines:
        triples = [line.split("\t") for line in lines if "topic.description>" in line]
    texts = [triple[2] for triple in triples]
    by_id = {triple[0].rpartition("/")[2][:-1]: n for n, triple in enumerate(triples)}
    by_name = {name: by_id[key] for name, key in rows("persons") if key in by_id}
    pairs = [(by_name[name], label) for name, label in rows(f"{relation}.kb") if name in by_name]
    labels = sorted({label for _, label in pairs})
    found = {(text, labels[number]) for text, number, *_ in find_triggers(texts, labels).rows()}
    assert sum(pair in found for pair in pairs) > share * len(pairs)
