from .child import child_process as child_process
from .files import check_output as check_output, digest as digest, replacing as replacing
from .folding import fold as fold
from .reporting import notify as notify, progress as progress
from .streams import compressing as compressing, decode as decode
from .tables import read_table as read_table
