"""The features that the combiner weighs. None knows a relation or a type by name."""

from __future__ import annotations

import numpy as np

from triplescore.best.signals import behind_best, log_odds, naming_order, scorer_signals
from triplescore.candidates import Candidates
from triplescore.method import Columns

# The weight that each feature is expected to have, in standard deviations, before any label is
# seen. With few labels and features that overlap, shrinking towards these beats shrinking to 0.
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
    ("word_classification", FOR, "word classification"),
    ("holder_classification", FOR, "holder classification"),
    ("description_classification", FOR, "description classification"),
    ("word_counting", FOR, "word counting"),
    ("word_mle", FOR, "word MLE"),
    ("path_ranking", FOR, "path ranking"),
    ("semantic_features", FOR, "semantic features"),
]
_OPTIONAL = [
    ("embedding", FOR, _EMBEDDING),
    ("embedding_lead", FOR, _EMBEDDING),
    ("name_embedding_lead", FOR, _EMBEDDING),
]
_RELIABLE_WORDS = 500
FEATURES = {name: weight for name, weight, _ in _PLAIN}
EMBEDDING_FEATURES = {name: weight for name, weight, _ in _OPTIONAL}
MEANINGS = {name: meaning for name, _, meaning in _PLAIN + _OPTIONAL}


def _with_stand_ins(raw: Columns) -> Columns:
    """Where a description is an entity's only text, it also speaks for the missing text.

    The two mostly agree, and share their weight. With one silent, every score would be middling.
    """
    classified = raw["description_classification"]
    stand_ins = {
        "text_topic": raw["description_topic"],
        "word_classification": classified,
        "holder_classification": classified,
        "word_counting": classified,
        "word_mle": np.exp(log_odds(classified)),
        "trigger_count": 2 * ~np.isnan(raw["named_at"]) + raw["hinted"],
        "words": _RELIABLE_WORDS,
    }
    is_alone = raw["described"] & (raw["words"] == 0)
    return raw | {name: np.where(is_alone, values, raw[name]) for name, values in stand_ins.items()}


def combiner_features(
    raw: Columns,
    candidates: Candidates,
    prominence: np.ndarray,
    holders: np.ndarray,
    naming_rate: np.ndarray,
) -> Columns:
    described, in_first = raw["described"], raw["named_in_first"]
    features = scorer_signals(_with_stand_ins(raw), candidates) | {
        "named": ~np.isnan(raw["named_at"]),
        "named_in_first": in_first,
        "naming_order": naming_order(raw, candidates),
        "hinted": raw["hinted"],
        "hinted_in_first": raw["hinted_in_first"],
        "only_others_named": raw["any_named_in_first"] & ~in_first,
        "naming_rate": naming_rate,
        "in_qualifier": raw["in_qualifier"],
        "described": described,
        "prominence": np.clip(prominence, -6, 4),
        "prominence_lead": np.maximum(behind_best(prominence, candidates), -8),
        "common_if_undescribed": ~described * behind_best(np.log1p(holders), candidates),
    }
    if "embedding" in raw:
        lead = behind_best(raw["embedding"], candidates)
        features["embedding"] = described * np.nan_to_num(raw["embedding"] - 0.25)
        features["embedding_lead"] = described * lead
        features["name_embedding_lead"] = ~described * lead
    return features
