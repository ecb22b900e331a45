import json

import pytest

from triplescore import TripleScorer

PAIRS = [("Marie Curie", "Physicist"), ("Ada Lovelace", "Painter"), ("Marie Curie", "Physicist")]


def rows_of(text):
    return [tuple(line.split("\t")) for line in text.splitlines()]


def test_the_cups_way_of_running_an_entry(trained, run_kb, write_rows, tmp_path):
    files = {"profession": PAIRS, "nationality": [("Marie Curie", "France")]}
    options = [word for name in files for word in ("-i", write_rows(f"{name}.test", files[name]))]
    run_kb("score", *options, "-o", "out", store=trained.path)
    for name, pairs in files.items():
        scores = map(str, TripleScorer(trained, name).predict(pairs))
        expected = [(*pair, score) for pair, score in zip(pairs, scores, strict=True)]
        assert rows_of((tmp_path / "out" / f"{name}.test").read_text()) == expected


def test_a_spreadsheets_file_gives_the_clean_files_result(trained, run_kb, write_rows, tmp_path):
    clean = run_kb("score", write_rows("profession.test", PAIRS), store=trained.path).stdout
    text = '\ufeffTo check\r\nPerson;Profession\r\n"marie_curie";PHYSICIST\r\n\r\n'
    text += " ns:sample.ada_lovelace ;Painter\r\nMarie Curie;Physicist\r\n"
    (tmp_path / "Profession.csv").write_bytes(text.encode())
    assert run_kb("score", "Profession.csv", store=trained.path).stdout == clean


def test_no_file_scores_every_stored_pair(trained, run_kb):
    rows = rows_of(run_kb("score", "--ids", "--method", "bokchoy", store=trained.path).stdout)
    assert len(set(rows)) == 285 + 191
    assert all(row[0].startswith("http") and row[2] in "01234567" for row in rows)


def test_details_and_explanations_agree(trained, run_kb):
    options = ("--format", "json", "--store", trained.path)
    ranked = json.loads(
        run_kb("score", "--entity", "Charlie Chaplin", "--details", *options).stdout
    )
    why = json.loads(run_kb("explain", "Charlie Chaplin", "Actor", *options).stdout)
    (actor,) = (row for row in ranked if row["type"] == "Actor")
    assert (actor["score"], actor["expected"]) == (why["score"], pytest.approx(why["expected"]))
    assert "United Kingdom" in {row["type"] for row in ranked}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["profession.test", "-o", "out.tsv"], 'profession.test, line 2: "Marie Curry" is not'),
        (["-i", "profession.test", "-o", "."], "would replace its input"),
        (["--type", "Marie Curie"], "is not a type of"),
    ],
)
def test_bad_input_writes_nothing(trained, run_kb, write_rows, tmp_path, arguments, message):
    write_rows("profession.test", [PAIRS[0], ("Marie Curry", "Physicist")])
    done = run_kb("score", *arguments, store=trained.path, check=False)
    assert message in done.stderr
    assert not done.stdout
    assert [path.name for path in tmp_path.iterdir()] == ["profession.test"]


def test_scores_of_several_relations_say_which(trained, run_kb):
    rows = json.loads(run_kb("score", "--format", "json", store=trained.path).stdout)
    assert {row["relation"] for row in rows} == {"profession", "nationality"}
