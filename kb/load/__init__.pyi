from .kinds import relation_of_file as relation_of_file
from .transaction import save_quads as save_quads
