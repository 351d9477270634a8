import threading
import time

import pytest

from harness.core.parallel import THREADS, ordered_map


def test_a_chain_of_maps_keeps_the_order_and_shares_its_threads():
    threads = set()

    def double(number):
        threads.add(threading.get_ident())
        time.sleep(0.001 * (number % 3))
        return 2 * number

    assert list(ordered_map(double, ordered_map(double, range(60)))) == list(range(0, 240, 4))
    assert len(threads) <= THREADS


def test_a_map_may_be_used_within_another():
    sums = ordered_map(lambda n: sum(ordered_map(abs, range(n))), range(30))
    assert list(sums) == [n * (n - 1) // 2 for n in range(30)]


def test_no_work_goes_on_after_an_error():
    running = []

    def work(number):
        if number == 0:
            raise ValueError
        running.append(number)
        time.sleep(0.02)
        running.remove(number)

    with pytest.raises(ValueError):
        list(ordered_map(work, range(50)))
    assert not running
