import gzip
import re
from collections import Counter

import pytest
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from benchmarks.synthetic import generate
from kb import KnowledgeBase
from kb.text.corpus import corpus_of

SCALE = 0.001


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("synthetic")
    generate(folder, SCALE)
    return folder


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def rows(path):
    data = path.read_bytes()
    text = (gzip.decompress(data) if path.suffix == ".gz" else data).decode()
    return [tuple(line.split("\t")) for line in text.splitlines()]


def test_the_seed_decides_every_byte(folder, tmp_path):
    generate(tmp_path, SCALE)
    assert contents(tmp_path) == contents(folder)
    generate(tmp_path, SCALE, seed=1)
    same = dict(contents(tmp_path).items() & contents(folder).items())
    assert set(same) == {"professions", "nationalities"}


def test_tables_have_the_cups_counts(folder):
    assert len(dict(rows(folder / "persons"))) == 385
    for name, type_list, counts in [
        ("profession", "professions", (343, 500, 200)),
        ("nationality", "nationalities", (302, 320, 100)),
    ]:
        pairs = rows(folder / f"{name}.kb")
        assert (len(dict(pairs)), len(set(pairs)), len(set(rows(folder / type_list)))) == counts
        assert {row[:2] for row in rows(folder / f"{name}.train")} <= set(pairs)


def test_the_graph_has_the_cups_counts_and_every_edge_touches_a_person(folder):
    triples = rows(folder / "freebase-person.nt.gz")
    assert len(triples) == len(set(triples)) == 26_469
    assert len({term for triple in triples for term in triple if "/ns/m." in term}) == 10_743
    persons = {f"<http://rdf.freebase.com/ns/{id}>" for _, id in rows(folder / "persons")}
    others = {p for s, p, o, _ in triples if s not in persons and o not in persons}
    assert others == {"<http://rdf.freebase.com/ns/type.object.name>"}


def test_sentences_are_shaped_like_wikipedias(folder):
    lines = [line for (line,) in rows(folder / "wiki-sentences.gz")]
    assert len(lines) == 33_159
    text = "\n".join(lines)
    mention = re.compile(r"\[(\w+)\|([^]]+)]")
    popularity = Counter(name for name, _ in mention.findall(text))
    assert popularity.total() / len(lines) == pytest.approx(1.3, abs=0.05)
    assert max(popularity.values()) > 10 * popularity.total() / len(popularity)
    tokens = mention.sub(r"\2", text).lower().split()
    assert len(tokens) / len(lines) == pytest.approx(25, abs=1)
    stop_words = sum(token in ENGLISH_STOP_WORDS for token in tokens)
    assert stop_words / len(tokens) == pytest.approx(0.4, abs=0.03)


def test_it_loads_and_the_tables_name_the_graphs_nodes(folder, tmp_path):
    with KnowledgeBase(tmp_path / "store") as base:
        base.load(folder)
        revision = base.revision
        profession = revision.relations.get("profession")
        assert (
            len(revision.relations.stored_pairs(profession))
            == len(revision.relations.graph_pairs(profession))
            == 500
        )
        assert set(corpus_of(revision).entities) <= set(revision.persons)
        assert len(corpus_of(revision).entities) > 300
