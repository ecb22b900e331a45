"""Choose among a mention's candidates by prior and by the entities around it."""

from __future__ import annotations

import numpy as np
from numba import njit

_WINDOW = 6  # mentions on each side
_SAME_ENTITY = 10.0  # the support of another name of the candidate, against 1 for a link
_MAX_SHARED_SEARCH = 40  # Two nodes with more links than this share some by chance.
_HUB_LINKS = 1000
_ENOUGH_SUPPORT = 1.0


@njit(cache=True, nogil=True, inline="always")
def _is_linked(offsets: np.ndarray, neighbours: np.ndarray, node: int, other: int) -> bool:
    low, high = offsets[node], offsets[node + 1]
    while low < high:
        middle = (low + high) // 2
        if neighbours[middle] == other:
            return True
        if neighbours[middle] < other:
            low = middle + 1
        else:
            high = middle
    return False


@njit(cache=True, nogil=True)
def _relatedness(
    offsets: np.ndarray, neighbours: np.ndarray, node: int, other: int, two_hops: bool
) -> float:
    if node == other:
        return _SAME_ENTITY
    if offsets[node + 1] - offsets[node] > offsets[other + 1] - offsets[other]:
        node, other = other, node
    if _is_linked(offsets, neighbours, node, other):
        # That a country is near a name says little about who is meant.
        return 1.0 if offsets[other + 1] - offsets[other] < _HUB_LINKS else 0.3
    shared = 0.0
    if two_hops and offsets[node + 1] - offsets[node] <= _MAX_SHARED_SEARCH:
        for middle in neighbours[offsets[node] : offsets[node + 1]]:
            if _is_linked(offsets, neighbours, other, middle):
                shared += (offsets[middle + 1] - offsets[middle]) ** -0.5
    return min(shared, 0.5)


@njit(cache=True, nogil=True)
def choose(
    texts: np.ndarray,
    forms: np.ndarray,
    firsts: np.ndarray,
    nodes: np.ndarray,
    priors: np.ndarray,
    stands_alone: np.ndarray,
    offsets: np.ndarray,
    neighbours: np.ndarray,
    context_weight: float,
) -> np.ndarray:
    """The node of each mention, or -1. Form `f` has candidates `firsts[f]:firsts[f + 1]`.

    A candidate that does not stand alone needs the support of another mention.
    """
    by_prior = np.full(len(forms), -1, np.int32)
    for mention, form in enumerate(forms):
        for candidate in range(firsts[form], firsts[form + 1]):
            if stands_alone[candidate]:
                by_prior[mention] = nodes[candidate]
                break
    chosen = by_prior.copy()
    if context_weight == 0:
        return chosen
    context = np.empty(2 * _WINDOW, np.int32)
    for mention, form in enumerate(forms):
        if firsts[form + 1] - firsts[form] == 1 and by_prior[mention] >= 0:
            continue
        size = 0
        for near in range(max(mention - _WINDOW, 0), min(mention + _WINDOW + 1, len(forms))):
            if texts[near] == texts[mention] and forms[near] != form and chosen[near] >= 0:
                context[size] = chosen[near]
                size += 1
        if size == 0:
            continue
        best = 0.0
        for candidate in range(firsts[form], firsts[form + 1]):
            node, alone, support = nodes[candidate], stands_alone[candidate], 0.0
            for at in range(size):
                support += _relatedness(offsets, neighbours, node, context[at], alone)
            score = priors[candidate] * (1 + context_weight * support)
            if score > best and (alone or support >= _ENOUGH_SUPPORT):
                best, chosen[mention] = score, node
    return chosen
