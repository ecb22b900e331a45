from .array_files import matrix_arrays as matrix_arrays, matrix_from as matrix_from
from .cache import Arrays as Arrays
from .folder import MANIFEST as MANIFEST
from .manifest import Kind as Kind, Manifest as Manifest, Scope as Scope
