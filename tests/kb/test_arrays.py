import numpy as np
import pytest
from scipy import sparse

from kb import arrays
from kb.arrays import Index, number, number_rows, positions


@pytest.mark.parametrize("largest", [50, 2**62])
def test_numbering_and_joining_match_numpy(largest):
    random = np.random.default_rng(largest % 97)
    values = random.choice(random.integers(largest, size=200), 500)
    members, places = number(values)
    expected = np.unique(values, return_inverse=True)
    assert (members == expected[0]).all() and (places == expected[1]).all()

    some = members[1:-1:2]
    wanted = {member: at for at, member in enumerate(some)}
    assert positions(some, values).tolist() == [wanted.get(value, -1) for value in values]

    asked = np.append(some, largest)
    matches = np.column_stack(Index(values).matches(positions(members, asked)))
    assert matches.tolist() == np.argwhere(asked[:, None] == values).tolist()


def test_tuples_too_wide_for_one_integer_are_numbered():
    table = np.random.default_rng(0).choice([0, 7, 2**30], size=(5, 300))
    members, places = number_rows(table)
    assert (members == np.unique(table, axis=1)).all()
    assert (members[:, places] == table).all()


@pytest.mark.parametrize("count", [0, 5, 5_000])
def test_cells_are_found_by_search_and_by_a_dense_copy(count):
    random = np.random.default_rng(0)
    dense = random.integers(3, size=(9, 400)) * (np.arange(9) != 4)[:, None]
    rows, columns = random.integers(-1, 9, count), random.integers(400, size=count)
    found = arrays.cells_at(sparse.csr_array(dense), rows, columns)
    assert found.tolist() == (dense[rows, columns] * (rows >= 0)).tolist()
