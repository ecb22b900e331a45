"""The inputs that the combiner weighs. None knows a relation or a type by name."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from triplescore.candidates import Candidates
from triplescore.evidence import Observations, Signals
from triplescore.scorers import Scorer
from triplescore.scorers.signals import USUAL_SHARE_GAP, behind_best, gap_or_typical

# The weight that each input is expected to have, in standard deviations, before any human score
# is seen. With few scores and inputs that overlap, shrinking towards these beats shrinking to 0.
FOR, OPEN, AGAINST = 0.1, 0.0, -0.1
_NAMED = "how the description names the type"
_PROMINENCE = "how likely a description would be to name it first"
_TOPIC = "closeness in topic"
_EMBEDDING = "closeness under the sentence model"
_PLAIN = [
    ("types", AGAINST, "the entity's number of types"),
    ("described", OPEN, _NAMED),
    ("named", FOR, _NAMED),
    ("named_in_first", FOR, _NAMED),
    ("naming_order", FOR, _NAMED),
    ("hinted", FOR, _NAMED),
    ("hinted_in_first", FOR, _NAMED),
    ("only_others_named", AGAINST, _NAMED),
    ("in_qualifier", FOR, "the qualifier in the entity's name"),
    ("prominence", FOR, _PROMINENCE),
    ("prominence_lead", FOR, _PROMINENCE),
    ("common_if_undescribed", FOR, "how common the type is"),
    ("naming_rate", FOR, "how often descriptions name this type"),
    ("trigger_count_lead", FOR, "trigger words in the associated text"),
    ("text_topic", FOR, _TOPIC),
    ("text_topic_lead", FOR, _TOPIC),
    ("description_topic", FOR, _TOPIC),
    ("description_topic_lead", FOR, _TOPIC),
]
_OPTIONAL = [
    ("embedding", FOR, _EMBEDDING),
    ("embedding_lead", FOR, _EMBEDDING),
    ("name_embedding_lead", FOR, _EMBEDDING),
]
TOPICS = ("text_topic", "description_topic")
# The cosines of true pairs centre on these values, so a missing one counts as neutral.
_USUAL_TOPIC, _USUAL_EMBEDDING = 0.4, 0.25
_USUAL_TOPIC_GAP = 0.33
# A description that stands in for text is believed as much as a text of this many words.
_RELIABLE_WORDS = 500
# Bounds on log odds, so that one extreme prediction cannot outweigh all else.
_PROMINENCE_RANGE, _LOWEST_PROMINENCE_LEAD = (-6, 4), -8


def inputs_of(scorers: Sequence[Scorer], with_embeddings: bool) -> list[tuple[str, float, str]]:
    """Each input's name, its expected weight, and the reason that explanations give for it."""
    declared = [(scorer.name, FOR, scorer.title) for scorer in scorers]
    return _PLAIN + declared + _OPTIONAL * with_embeddings


def naming_order(raw: Observations, candidates: Candidates) -> np.ndarray:
    """1 for the type that the description names first, 1/2 for the second, 0 if it is not named."""
    rows, others = candidates.rivals()
    position = raw["named_at"]
    earlier = np.bincount(rows, position[others] < position[rows], len(candidates))
    return ~np.isnan(position) / (1 + earlier)


def signals_of(scorers: Sequence[Scorer], raw: Observations, candidates: Candidates) -> Signals:
    """Those of the scorers and of the text, alone and beside the entity's other types."""
    signals = {"types": np.log(candidates.sizes[candidates.groups])}
    for scorer in scorers:
        signals |= scorer.signals(raw, candidates)
    for name in TOPICS:
        gap = raw[name] - candidates.best(raw[name])
        signals[name] = np.nan_to_num(raw[name] - _USUAL_TOPIC)
        signals[f"{name}_lead"] = gap_or_typical(gap, _USUAL_TOPIC_GAP, candidates)
    uses = raw["trigger_count"]
    gap = (uses + 0.5) / (candidates.best(uses) + 0.5) - 1
    signals["trigger_count"] = np.nan_to_num(np.log1p(uses))
    signals["trigger_count_lead"] = gap_or_typical(gap, USUAL_SHARE_GAP, candidates)
    return signals


def _with_stand_ins(scorers: Sequence[Scorer], raw: Observations) -> Observations:
    """Where a description is an entity's only text, it also speaks for the missing text.

    The two mostly agree, and share their weight. With one silent, every score would be middling.
    """
    stand_ins = {s.name: s.stand_in(raw["description_classification"]) for s in scorers} | {
        "text_topic": raw["description_topic"],
        "trigger_count": 2 * ~np.isnan(raw["named_at"]) + raw["hinted"],
        "words": np.array(_RELIABLE_WORDS),
    }
    is_alone = raw["described"] & (raw["words"] == 0)
    return raw | {n: np.where(is_alone, v, raw[n]) for n, v in stand_ins.items() if v is not None}


def combiner_inputs(
    scorers: Sequence[Scorer],
    raw: Observations,
    candidates: Candidates,
    prominence: np.ndarray,
    holders: np.ndarray,
    naming_rate: np.ndarray,
) -> Signals:
    described, in_first = raw["described"], raw["named_in_first"]
    features = signals_of(scorers, _with_stand_ins(scorers, raw), candidates) | {
        "named": ~np.isnan(raw["named_at"]),
        "named_in_first": in_first,
        "naming_order": naming_order(raw, candidates),
        "hinted": raw["hinted"],
        "hinted_in_first": raw["hinted_in_first"],
        "only_others_named": raw["any_named_in_first"] & ~in_first,
        "naming_rate": naming_rate,
        "in_qualifier": raw["in_qualifier"],
        "described": described,
        "prominence": np.clip(prominence, *_PROMINENCE_RANGE),
        "prominence_lead": np.maximum(behind_best(prominence, candidates), _LOWEST_PROMINENCE_LEAD),
        "common_if_undescribed": ~described * behind_best(np.log1p(holders), candidates),
    }
    if "embedding" in raw:
        lead = behind_best(raw["embedding"], candidates)
        features["embedding"] = described * np.nan_to_num(raw["embedding"] - _USUAL_EMBEDDING)
        features["embedding_lead"] = described * lead
        features["name_embedding_lead"] = ~described * lead
    return features
