import warnings
from typing import Annotated

import typer

from kb import KbWarning
from kb.io import notify
from triplescore.cli import options


def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 for any free port.")] = 8000,
    host: Annotated[
        str, typer.Option(help="The address. Any but loopback needs a token.")
    ] = "127.0.0.1",
    token: Annotated[
        str | None,
        typer.Option(envvar="KB_TOKEN", help="Answer only requests that bear this token."),
    ] = None,
    timeout: Annotated[float, typer.Option(help="Stop a query after this many seconds.")] = 30,
    max_rows: Annotated[
        int, typer.Option(min=1, max=10**9, help="Stop a query at this many rows.")
    ] = 100_000,
    allow_origin: Annotated[
        list[str] | None, typer.Option(metavar="URL", help="Let this website's pages call it.")
    ] = None,
    relation: Annotated[
        list[str] | None, typer.Option(help="Score this relation. Default: all type-like ones.")
    ] = None,
    method: options.Method = "best",
    seed: options.Seed = 0,
    queries: options.Queries = None,
    allow_slow: options.AllowSlow = False,
    embeddings: options.Embeddings = None,
    store: options.Store = None,
) -> None:
    """Serve a page, a JSON API and a SPARQL endpoint, read-only."""
    from triplescore.api import METHODS
    from triplescore.web.app import create_app
    from triplescore.web.server import listen, make_server
    from triplescore.web.settings import Settings

    if method.lower() not in METHODS:
        raise typer.BadParameter(f"Choose {' or '.join(METHODS)}.", param_hint="--method")
    scoring = options.scorer_options(method, seed, queries, allow_slow, embeddings)
    settings = Settings(relation or (), scoring, timeout, max_rows, allow_origin or (), token)
    with listen(port, host, has_token=bool(token)) as listener:
        app = create_app(options.open_base(store), settings)
        url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        notify(f"Serving {url}/ with SPARQL at /sparql and the API at /docs. Ctrl-C stops it.")
        notify("Models that the store lacks are trained in the background.")
        warnings.simplefilter("ignore", KbWarning)  # answers say the same
        make_server(app).run([listener])
