from .child import (
    Cancellation as Cancellation,
    cancellation as cancellation,
    child_process as child_process,
)
from .edge_lists import read_edges as read_edges
from .files import (
    check_output as check_output,
    digest as digest,
    digest_of_arrays as digest_of_arrays,
    locked as locked,
    replacing as replacing,
)
from .folding import fold as fold
from .reporting import notify as notify, progress as progress
from .streams import compressing as compressing, decode as decode, read_text as read_text
from .tables import read_columns as read_columns, read_table as read_table
