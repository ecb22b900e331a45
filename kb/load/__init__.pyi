from .kinds import relation_of_file as relation_of_file
from .transaction import save_source as save_source
