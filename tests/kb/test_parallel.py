import time
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from threadpoolctl import threadpool_info

from kb import once, one_blas_thread, spread


def blas_threads():
    return {found["num_threads"] for found in threadpool_info() if found["user_api"] == "blas"}


def test_the_blas_limit_may_be_set_and_lifted_on_different_threads():
    with one_blas_thread():
        pass
    before = blas_threads()
    with ThreadPoolExecutor(1) as other:
        limit = one_blas_thread()
        other.submit(limit.__enter__).result()
        assert blas_threads() == {1}
        limit.__exit__(None, None, None)
        assert blas_threads() == before


def test_once_computes_each_value_once_and_different_ones_together():
    both, calls = Barrier(2, timeout=30), []

    class Slow:
        @once
        def value(self):
            calls.append(self)
            return both.wait()

    one, other = Slow(), Slow()
    with ThreadPoolExecutor(3) as pool:
        found = list(pool.map(lambda slow: slow.value, [one, one, other]))
    assert len(calls) == 2 and found[0] == found[1] != found[2]


def test_an_error_ends_the_work_beside_it(monkeypatch):
    monkeypatch.setattr("kb.parallel.cores", lambda: 2)
    both, steps = Barrier(2, timeout=30), []

    def work(fails):
        both.wait()
        if fails:
            raise ValueError
        for step in range(3_000):
            steps.extend(spread(time.sleep, [0.01], f"Step {step}"))

    with pytest.raises(ValueError):
        list(spread(work, [True, False], "Both"))
    assert len(steps) < 3_000
