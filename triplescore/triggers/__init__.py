"""Trigger words: the phrases that name a type, and where a description uses them."""

from triplescore.triggers.lexicon import KINDS, PAPER_KINDS, Trigger, lexicon_key, triggers_of
from triplescore.triggers.matching import find_triggers
from triplescore.triggers.sentences import SentenceSplitter

__all__ = [
    "KINDS",
    "PAPER_KINDS",
    "SentenceSplitter",
    "Trigger",
    "find_triggers",
    "lexicon_key",
    "triggers_of",
]
