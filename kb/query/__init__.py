"""Feature queries: `.rq` files that say which features an entity or a pair has.

`QueryLibrary` finds them and `extract` runs them: on the `sparse` engine if they are one chain of
edges, else on `oxigraph`. `syntax` reads their text, and `exploring` runs any other SPARQL.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
