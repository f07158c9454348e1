import subprocess
import sys

SCRIPT = """
from napari_leafseg.editing.warming import warm_up
from napari_leafseg.rosette.ascent import ascend

assert not ascend.signatures
warm_up().join()
assert len(ascend.signatures) == 1 and not ascend.stats.cache_misses
"""


def test_compiled_code_is_loaded_ahead_and_never_compiled_in_the_window_s_process():
    subprocess.run([sys.executable, "-c", SCRIPT], check=True)
