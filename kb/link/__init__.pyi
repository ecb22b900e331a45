from .linker import EntityLinker as EntityLinker
from .text_files import link_files as link_files
