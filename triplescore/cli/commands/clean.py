from kb.io import notify
from triplescore.cli.options import Store, open_base


def clean(store: Store = None) -> None:
    """Free the disk that caches and models take. They are made again when next needed."""
    notify(f"Freed {open_base(store).clean() / 1e6:,.0f} MB.")
