"""Associated text: sentences with marked mentions, and plain text for each entity."""

import json
import re
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings, strategies as st
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer

from kb import InputError
from kb.load import texts
from kb.text import split_words
from kb.text.corpus import corpus_of
from kb.text.tokens import MENTION, STOP_WORDS, join, tokenise

FACTS = {"profession.kb": "Ada King\tPoet\nBo Lind\tActor\n"}
ODD = ["the", "And", "café", "cafe\u0301", "İstanbul", "ΟΔΟΣ", "हिन्दी", "x²", "½½", "a_b", "a‿b"]
ODD += ["o\u200dk", "ⒶⒷ", "ǅa", "漢字", "[", "]", "[sic]", "'", "-", " ", "\t", "\u00a0", "42"]


def counts_of(base, name):
    revision = base.revision
    (row,) = corpus_of(revision).rows(revision.names.resolve([name]))
    counts = corpus_of(revision).counts[[row]]
    return dict(zip(corpus_of(revision).words.gather(counts.indices), counts.data, strict=True))


MARKUP = ["[", "]", "|", "[A_K|", "[É x|he]", "ab", "The", " "]


@settings(max_examples=300)
@given(
    st.lists(st.lists(st.sampled_from([*ODD, *MARKUP * 3]), max_size=12).map("".join), max_size=4)
)
def test_words_are_count_vectorizers_and_mentions_the_patterns(lines):
    lines = [line.replace("\n", " ") for line in lines]
    batches = (
        pl.DataFrame({"text": part}, schema={"text": pl.String}) for part in (lines[:1], lines[1:])
    )
    with tempfile.TemporaryDirectory() as folder:
        found = join(map(tokenise, batches), Path(folder))
    analyse = CountVectorizer(stop_words="english").build_analyzer()
    for row, line in enumerate(lines):
        words = found.words.gather(found.tokens[found.bounds[row] : found.bounds[row + 1]])
        plain = re.sub(MENTION, r"\2", line)
        assert "漢" in plain or Counter(words) == Counter(analyse(plain))
        names = found.names.gather(found.mentioned[found.mentioning == row])
        assert names.to_list() == [name for name, _ in re.findall(MENTION, line)]


def test_a_script_without_spaces_is_read_as_pairs_of_characters():
    found = split_words(pl.DataFrame({"word": ["The中国诗人, 他 OK"]}))["word"]
    assert found.to_list() == ["the", "中国", "国诗", "诗人", "他", "ok"]


def test_sentences_count_once_for_each_person_they_mention(make_base, monkeypatch):
    monkeypatch.setattr(texts, "_BLOCK_BYTES", 60)
    lines = [
        "x^2 pleased [Ada_King|Ada], and [Ada_King|she] told [bo_lind|Bo].",
        "No mention ] here [ at all",
        "",
        "[ stray [Bo_Lind|He] acted [sic] |",
        "[Nobody|Nobody] acted.",
    ]
    base = make_base({**FACTS, "wiki-sentences": "\r".join(lines)})
    assert counts_of(base, "Ada King") == {"pleased": 1, "ada": 1, "told": 1, "bo": 1}
    assert counts_of(base, "Bo Lind")["acted"] == 1
    assert corpus_of(base.revision).popularity.tolist() == [2, 2]
    (bo,) = base.revision.names.resolve(["Bo Lind"])
    assert list(corpus_of(base.revision).sentences(bo))[1] == "[ stray He acted [sic] |"


TEXT = 'Verse; "odes",\nverse [x|y]'
QUOTED = TEXT.replace('"', '""')


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("texts.csv", f'ada king,"{QUOTED}"\nBo Lind,\n'),
        ("texts.tsv", f'Bio\tName\n"{QUOTED}"\tAda_King\n'),
        ("texts.jsonl", json.dumps({"Entity": "Ada King", "text": TEXT, "more": 1}) + "\n\n"),
    ],
)
def test_plain_text_for_each_entity(make_base, name, content):
    base = make_base({**FACTS, name: content})
    assert counts_of(base, "Ada King") == {"verse": 2, "odes": 1}
    (ada,) = corpus_of(base.revision).entities
    assert list(corpus_of(base.revision).sentences(ada)) == [TEXT]


def test_text_about_unknown_entities_is_reported_and_kept(make_base, tmp_path, capsys):
    base = make_base({**FACTS, "texts.csv": "Cy Roe,paints\n"})
    assert '"Cy Roe"' in capsys.readouterr().err
    (tmp_path / "more.kb").write_text("Cy Roe\tPainter\n")
    base.load(tmp_path / "more.kb")
    assert counts_of(base, "Cy Roe") == {"paints": 1}


@pytest.mark.parametrize("line", ['{"entity": "A"}', "[1]", "{", "[" * 100_000], ids=range(4))
def test_bad_json_lines(make_base, line):
    with pytest.raises(InputError, match="line 2: expected"):
        make_base({"texts.jsonl": '{"entity": 7, "text": null}\n' + line})


@pytest.mark.parametrize("name", ["wiki-sentences", "texts.csv", "texts.jsonl"])
def test_empty_text_files(make_base, name):
    assert make_base({**FACTS, name: ""}).info()["entities with text"] == 0


def test_the_stop_words_are_scikit_learns():
    assert set(STOP_WORDS) == ENGLISH_STOP_WORDS


@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1), [3, 0, 3, 7, 1]])
def test_rows_read_stretch_by_stretch_are_the_same(sample_base, monkeypatch, order):
    monkeypatch.setattr("kb.text.corpus._FEW_ROWS", 1)
    monkeypatch.setattr("kb.text.corpus._STRETCH_CELLS", 20)
    corpus = corpus_of(sample_base.revision)
    rows = np.arange(len(corpus.entities))[order]
    whole = corpus.counts[rows].toarray()
    assert (corpus.counts_of(rows).toarray() == whole).all()
    columns = np.where(np.arange(len(rows)) % 2, whole.argmax(axis=1), whole.argmin(axis=1))
    assert corpus.uses(rows, columns).tolist() == [at % 2 == 1 for at in range(len(rows))]
