"""One reader for each kind of file, and the transaction that commits what they read."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
