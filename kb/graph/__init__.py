"""The graph that the sources add up to: in Oxigraph, as integers, and by name."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
