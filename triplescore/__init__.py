"""Score how strongly an entity belongs to a type, and say whether facts are true.

`scorers` gather evidence on the pairs of a `task`; a method, `best` or `bokchoy`, judges it.
`facts` checks and suggests facts of any relation.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
