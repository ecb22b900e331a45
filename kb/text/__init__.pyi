from .corpus import Corpus as Corpus, corpus_of as corpus_of
from .descriptions import description_corpus as description_corpus
from .tokens import WORD as WORD, split_words as split_words
