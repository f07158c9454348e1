import os
import subprocess
import sys
import time
from contextlib import closing, suppress
from functools import partial
from itertools import count

import psutil
import pytest

from napari_leafseg.errors import LeafsegError
from napari_leafseg.progress import Cancelled
from napari_leafseg.workers.processes import ProcessPool
from napari_leafseg.workers.tasks import Ended, call

HELD_PARENT = """
import time
from napari_leafseg.workers.processes import ProcessPool
pool = ProcessPool(dict, lambda: None, 1, 1)
for _ in pool.map(time.sleep, [0, 600]):
    print(flush=True)
"""


@pytest.fixture
def pool():
    with closing(ProcessPool(dict, lambda: None, 2, 1)) as pool:
        yield pool


def run(pool, *codes):
    """Return how each piece of code ended."""
    events = pool.run([partial(call, exec, code) for code in codes], lambda index, fraction: None)
    ends = {index: event.error for index, event in events if isinstance(event, Ended)}
    return [ends[index] and str(ends[index]) for index in range(len(codes))]


def test_arguments_are_taken_only_as_they_are_needed(pool):
    assert next(pool.map(str, count())) == "0"


def test_results_come_in_order_though_the_first_is_the_slowest(pool):
    codes = ["__import__('time').sleep(0.5) or 0", *map(str, range(1, 20))]
    assert list(pool.map(eval, codes)) == list(range(20))


def test_a_task_that_crashes_its_process_fails_alone(pool):
    crashed, failed, printed = run(pool, "import os; os._exit(1)", "1 / 0", "print('noise')")
    assert "ended twice" in crashed
    assert "ZeroDivisionError" in failed
    assert printed is None


def test_a_task_whose_process_died_is_tried_again(pool, tmp_path):
    mark = str(tmp_path / "tried")
    code = f"import os\nif not os.path.exists({mark!r}): os.mkdir({mark!r}); os._exit(1)"
    assert run(pool, code) == [None]
    assert (tmp_path / "tried").exists()


def test_an_error_in_a_map_reaches_the_caller(pool):
    with pytest.raises(LeafsegError, match="ValueError"):
        list(pool.map(int, ["1", "x"]))


def test_cancelling_ends_the_processes_at_once():
    me = psutil.Process(os.getpid())
    before = set(me.children())

    def tick():
        if set(me.children()) - before:
            raise Cancelled

    with pytest.raises(Cancelled), closing(ProcessPool(dict, tick, 2, 1)) as pool:
        list(pool.map(time.sleep, [600, 600]))
    assert set(me.children()) <= before


def test_a_busy_worker_ends_when_its_parent_is_killed():
    with psutil.Popen([sys.executable, "-c", HELD_PARENT], stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        (worker,) = parent.children()
        parent.kill()
    with suppress(psutil.NoSuchProcess):
        for _ in range(1200):
            if worker.status() == psutil.STATUS_ZOMBIE:
                return
            time.sleep(0.05)
        worker.kill()
        pytest.fail("The worker outlived its parent.")


def test_the_rest_of_a_map_that_was_left_early_is_not_taken_for_the_next(pool):
    assert next(pool.map(str, "abcdef")) == "a"
    assert list(pool.map(str, "ghijkl")) == list("ghijkl")
