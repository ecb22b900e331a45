"""The contract that all base scorers share, then what is particular to each."""

import pickle

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfTransformer

from kb.text.corpus import corpus_of
from triplescore import TripleScorer, scorers
from triplescore.api import METHODS
from triplescore.candidates import Candidates
from triplescore.scorers import find_scorers, words
from triplescore.scorers.training_pairs import draw_examples
from triplescore.scorers.word_classification import WordClassification
from triplescore.scorers.word_counting import WordCounting
from triplescore.scorers.word_mle import WordMLE
from triplescore.task import Task

# The sample has no opinions, so their scorer is not in use on it.
SCORERS = [
    (method, kind)
    for method in METHODS
    for kind in find_scorers(method)
    if not kind.is_costly and kind.name != "opinions"
]


@pytest.fixture(params=SCORERS, ids=lambda found: f"{found[0]}-{found[1].name}")
def scorer(request, trained):
    method, kind = request.param
    scorers = TripleScorer(trained, "profession", method=method).method_.scorers
    return next(scorer for scorer in scorers if type(scorer) is kind)


def test_a_new_scorer_is_one_file(own_copy, tmp_path, monkeypatch):
    (tmp_path / "initial.py").write_text(
        "import numpy as np\n"
        "from triplescore.scorers import Scorer\n"
        "class Initial(Scorer):\n"
        "    name = 'first_letter'\n"
        "    def observe(self, candidates):\n"
        "        names = self.task.revision.names.labels(candidates.types)\n"
        "        return {self.name: np.array([4.0 * (n[0] == 'C') for n in names])}\n"
    )
    before = TripleScorer(own_copy, "profession").explain("Charlie Chaplin", "Composer")
    monkeypatch.setattr(scorers, "__path__", [*scorers.__path__, str(tmp_path)])
    after = TripleScorer(own_copy, "profession").explain("Charlie Chaplin", "Composer")
    assert after.votes[-1].scorer == "first letter" and after.votes[-1].score >= 5
    assert "first letter" in [reason.reason for reason in after.reasons]
    assert after.expected > before.expected


def test_it_answers_and_prefers_true_pairs(scorer, trained):
    task = scorer.task
    assert scorer.answers(scorer.stored).mean() > 0.9
    examples = draw_examples(task)
    false = ~examples.is_true
    asked = task.with_stored_types(examples.entities[false], examples.types[false])
    raw = scorer.observe(asked)[scorer.name]
    is_false = np.isin(np.arange(len(asked)), asked.starts[1:] - 1)
    assert np.nanmean(raw[~is_false]) > np.nanmean(raw[is_false])
    votes = TripleScorer(trained, "profession", method=scorer.methods[0]).scores()[scorer.name]
    assert set(votes.drop_nulls()) <= set(range(8))


def test_a_value_owes_nothing_to_the_other_rows_or_the_process(scorer):
    some, rows = scorer.task.stored.take(np.array([3, 40, 41]))
    copy = pickle.loads(pickle.dumps(scorer))
    for name, values in copy.observe(some).items():
        np.testing.assert_allclose(values, scorer.stored[name][rows], atol=1e-5, err_msg=name)


@pytest.mark.parametrize("kind", [WordClassification, WordCounting, WordMLE])
def test_no_text_or_no_positives_is_no_answer(make_base, kind):
    facts = "Ann\tPoet\nBob\tCook\nCy\tPoet\nCy\tSpy\nDi\tPoet\n"
    text = "[Ann|She] wrote verse .\n[Bob|He] made soup .\n[Cy|He] wrote verse and soup .\n"
    revision = make_base({"job.kb": facts, "wiki-sentences": text}).revision
    task = Task(revision, revision.relations.get("job"))
    pairs = zip(*map(revision.names.labels, (task.stored.entities, task.stored.types)), strict=True)
    silent = {
        p for p, raw in zip(pairs, kind(task).stored[kind.name], strict=True) if np.isnan(raw)
    }
    assert silent == {("Cy", "Spy"), ("Di", "Poet")}


def test_sampling_takes_at_most_100_a_bucket_and_as_many_negatives():
    popularity = np.repeat([1, 2, 3, 4, 1, 3, 7, 8], [150, 20, 20, 5, 300, 300, 2, 50])
    positives, negatives = words.sample_by_popularity(
        popularity, np.arange(195), np.arange(195, len(popularity)), np.random.default_rng(0)
    )
    assert np.bincount(np.log2(popularity[positives]).astype(int)).tolist() == [100, 40, 5]
    assert np.bincount(np.log2(popularity[negatives]).astype(int)).tolist() == [100, 40, 2]
    assert len({*positives, *negatives}) == 287


@pytest.mark.parametrize("damped", [False, True])
def test_tf_idf_is_scikit_learns(task, damped):
    counts = corpus_of(task.revision).counts
    ours = words.tf_idf(counts, words.corpus_statistics(task)["idf"], damped=damped)
    theirs = TfidfTransformer(sublinear_tf=damped).fit_transform(counts.copy())
    np.testing.assert_allclose(ours.toarray(), theirs.toarray())


def type_texts(task, type):
    corpus = corpus_of(task.revision)
    rows = corpus.rows(task.holders(type, sole=True))
    return corpus.counts[rows].sum(axis=0) * words.corpus_statistics(task)["idf"]


def test_word_counting_is_the_papers_sum(task):
    corpus, stored = corpus_of(task.revision), task.stored
    expected = []
    for entity, type in zip(stored.entities, stored.types, strict=True):
        weights = type_texts(task, type)
        counts = corpus.counts[corpus.rows(np.array([entity]))]
        expected.append((counts @ weights)[0] / np.linalg.norm(weights))
    np.testing.assert_allclose(WordCounting(task).stored["word_counting"], expected, atol=1e-9)


@pytest.mark.parametrize(("name", "pseudo"), [("profession", True), ("nationality", False)])
def test_word_mle_is_plain_em_with_a_pseudo_type_for_professions_only(trained, name, pseudo):
    revision = trained.revision
    task, corpus = Task(revision, revision.relations.get(name)), corpus_of(revision)
    idf = words.corpus_statistics(task)["idf"]
    found = WordMLE(task).stored["word_mle"]
    for group in range(0, len(task.entities), 4):
        own, rows = task.stored.take(np.array([group]))
        text = corpus.counts[corpus.rows(own.entities[:1])].toarray()[0] * idf
        parts = [type_texts(task, type) for type in own.types]
        parts += [corpus.counts.sum(axis=0) * idf] * pseudo
        chances = np.array([part.round(9) / part.sum() for part in parts])
        known = (chances.sum(axis=0) > 0) & (text > 0)
        chances, shares = chances[:, known], np.full(len(parts), 1 / len(parts))
        for _ in range(500):
            shares *= chances @ (text[known] / (shares @ chances)) / text[known].sum()
        np.testing.assert_allclose(found[rows], shares[: len(rows)], atol=0.02)


def test_candidates_of_nothing_are_empty():
    assert len(Candidates.by_entity(np.zeros(0, int), np.zeros(0, int)).sizes) == 0
