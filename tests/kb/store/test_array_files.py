import gc
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from kb import StoreError
from kb.store.array_files import load_arrays, save_arrays

ARRAYS = {
    "scalar": np.array(2.5),
    "empty": np.zeros((0, 3), np.int32),
    "flags": np.array([True, False]),
    "by_column": np.asfortranarray(np.arange(6, dtype=np.uint16).reshape(2, 3)),
    "names": np.array(["Ada", "Zürich"]),
}


def test_arrays_open_as_numpy_opens_them(tmp_path):
    save_arrays(tmp_path, ARRAYS)
    for name, array in load_arrays(tmp_path).items():
        np.testing.assert_array_equal(array, ARRAYS[name], strict=True)
        assert not array.flags.writeable


def test_pickled_objects_are_refused(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}]), allow_pickle=True)
    with pytest.raises(StoreError, match="kb clean"):
        load_arrays(tmp_path)


def test_threads_open_arrays_while_garbage_is_collected(tmp_path):
    save_arrays(tmp_path, {"flags": ARRAYS["flags"]})

    def opened(depth):
        return opened(depth - 1) if depth else load_arrays(tmp_path)["flags"].tolist()

    thresholds = gc.get_threshold()
    gc.callbacks.append(lambda *_: time.sleep(1e-5))  # lets another thread in, as finalisers do
    gc.set_threshold(3, 10**6, 10**6)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(opened, range(60))) == [[True, False]] * 60
    finally:
        gc.callbacks.pop()
        gc.set_threshold(*thresholds)
