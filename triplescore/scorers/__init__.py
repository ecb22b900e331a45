"""A scorer gives each pair one number from one kind of evidence, such as words or paths.

To add one, subclass `Scorer` or `PerTypeScorer` in a new file here and give it a `name`. It is
found, joins `best`, appears in `--details`, explanations and ablations, and is contract-tested.
"""

import pkgutil
from importlib import import_module

from triplescore.scorers.base import Scorer


def find_scorers(method: str) -> list[type[Scorer]]:
    """The scorers of this package that a method uses, in the order in which they are shown."""
    modules = (import_module(f"{__name__}.{one.name}") for one in pkgutil.iter_modules(__path__))
    members = (kind for one in modules for kind in vars(one).values() if isinstance(kind, type))
    found = {kind for kind in members if issubclass(kind, Scorer) and "name" in vars(kind)}
    return sorted((k for k in found if method in k.methods), key=lambda k: (k.position, k.name))
