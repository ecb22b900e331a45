import numpy as np
from scipy import sparse

from kb.learn.gram import invert_gram


def test_the_inverse_and_the_leverages_are_numpys():
    rows = sparse.random_array((200, 75), density=0.1, format="csr", dtype=np.float32, rng=0)
    weights, penalties = np.linspace(0.5, 2, 200, dtype=np.float32), np.linspace(1, 3, 75)
    dense = rows.toarray()
    expected = np.linalg.inv(dense.T * weights @ dense + np.diag(penalties))
    inverse, leverages = invert_gram(rows, weights, penalties)
    np.testing.assert_allclose(inverse, expected, atol=1e-6)
    np.testing.assert_allclose(leverages, (dense @ expected * dense).sum(axis=1), atol=1e-5)
