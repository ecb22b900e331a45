"""Where the shipped data folders are."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
# A wheel holds the folders inside the package; a checkout holds them beside it.
_ROOT = _PACKAGE if (_PACKAGE / "ontologies").is_dir() else _PACKAGE.parent

ONTOLOGIES = _ROOT / "ontologies"
QUERIES = _ROOT / "queries"
SAMPLE = _PACKAGE / "sample" / "data"
