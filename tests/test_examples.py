import json
import random
import re
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import log_loss, roc_auc_score

from kb import InputError, KnowledgeBase

FILMS = range(1, 41)


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "examples")
    return import_module


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    """Odd films share one actor, and even films another."""
    folder = tmp_path_factory.mktemp("examples")
    lines = ["@prefix : <http://dbpedia.org/ontology/> .", "@prefix e: <http://example.org/> ."]
    label = "<http://www.w3.org/2000/01/rdf-schema#label>"
    lines += [f'e:f{n} {label} "The Café {n}" ; a :Film ; :starring e:a{n % 2} .' for n in FILMS]
    lines += [f'e:album {label} "The Café 1" ; a :Album .']
    lines += [f'e:remake {label} "The Café 2 (2020 film)" ; a :Film .']
    (folder / "graph.ttl").write_text("\n".join(lines), "utf-8")
    base = KnowledgeBase(folder / "store")
    base.load(folder / "graph.ttl")
    return base


def write_movielens(folder, films="u.item", ratings="u.data", row="{}|{} ({})|", separator="\t"):
    noise = random.Random(0)
    listed = [row.format(n, f"Café {n}, The", 1990 - n) for n in FILMS]
    rated = [
        separator.join(map(str, (user, n, 1 + 3 * (n % 2) + noise.randrange(2), 0)))
        for user in range(20)
        for n in FILMS
    ]
    has_header = films.endswith((".csv", "ml.item"))
    for name, lines in ((films, listed), (ratings, rated)):
        text = "\n".join(["id"] * has_header + lines)
        (folder / name).write_text(text, "utf-8" if has_header else "latin-1")


@pytest.mark.parametrize(
    "layout",
    [
        (),
        ("movies.dat", "ratings.dat", "{}::{} ({})::Drama", "::"),
        ("movies.csv", "ratings.csv", '{},"{} ({})",Drama', ","),
        ("ml.item", "ml.inter", "{}\t{}\t{}\tDrama", "\t"),
    ],
)
def test_every_movielens_layout_is_read_oldest_first(example, tmp_path, layout):
    write_movielens(tmp_path, *layout)
    ratings = example("movielens").read_movielens(tmp_path)
    assert ratings.films[0] == ("Café 40, The", 1950, 0)
    assert len(ratings.stars) == 800
    assert ratings.stars[ratings.film == 0].max() == 2


def test_a_table_of_names_gives_a_gain_and_its_reasons(example, base, tmp_path, capsys):
    rows = "".join(f'"Cafe {n}, The",{1990 - n},{n % 2}\n' for n in FILMS)
    (tmp_path / "films.csv").write_text("title,year,rating\n" + rows)
    example("names_to_model").main(tmp_path / "films.csv", "title", "rating", base.path)
    shown = capsys.readouterr().out
    assert float(re.search(r"with the graph: +(\S+)", shown)[1]) > 0.8
    assert "starring a1" in shown


def test_cold_start_gains_where_the_cast_decides(example, base, tmp_path, capsys):
    pytest.importorskip("matplotlib")
    write_movielens(tmp_path)
    example("cold_start").main(tmp_path, [base.path], 2, tmp_path / "figure.svg")
    row = re.search(r"^\| 0% .*", capsys.readouterr().out, re.M)[0]
    ids, control, cast, _ = map(float, re.findall(r"([\d.]+) ±", row))
    assert cast < 0.8 < 1.2 < min(ids, control)
    assert "<svg" in (tmp_path / "figure.svg").read_text()


def test_short_texts_gain_where_each_name_is_seen_once(example, base, tmp_path, capsys):
    rows = [{"text": f"Saw The Café {n}", "topics": [f"t{n % 2}"]} for n in FILMS]
    (tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, rows)))
    example("short_texts").main(tmp_path / "t.jsonl", [base.path], 2, [16], False)
    output = capsys.readouterr().out
    row = re.findall(r"^\| mean .*", output, re.M)[1]
    _, snh, bow, _, _ = map(float, re.findall(r"([\d.]+) ±", row))
    assert snh > 0.9 > 0.7 > bow
    assert "Friedman" in output
    assert "| 16 |" in output


def test_measures_agree_with_scikit_learn(example):
    draws = np.random.default_rng(0)
    truth, predicted = draws.random((50, 1)) < 0.3, draws.integers(1, 9, (50, 1)) / 10
    expected = [log_loss(truth, predicted), roc_auc_score(truth, predicted)]
    assert example("short_texts").measures(truth, predicted)[:, 0] == pytest.approx(expected)


def test_bad_files_are_named_with_their_line(example, tmp_path):
    read_movielens = example("movielens").read_movielens
    with pytest.raises(InputError, match="no MovieLens folder"):
        read_movielens(tmp_path)
    write_movielens(tmp_path)
    (tmp_path / "u.data").write_text("1\t1\t3\n1\t2\tgood\n")
    with pytest.raises(InputError, match=r"u\.data, line 2"):
        read_movielens(tmp_path)
    for name, text in (("t.csv", '1,a,b\n2,"open'), ("t.jsonl", '\n{"text": 1}')):
        (tmp_path / name).write_text(text)
        with pytest.raises(InputError, match="line 2"):
            example("labelled_texts").read_labelled(tmp_path / name)
