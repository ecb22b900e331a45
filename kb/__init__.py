"""A knowledge graph in Oxigraph, and features from it for scikit-learn.

Each package lists what it exports in its `__init__.pyi`. Those names are imported on first use, so
that `kb --help` does not wait for scikit-learn.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
