import platform
import subprocess
import sys

import pytest

_PROGRAM = """
import ctypes, os, sys, threading
from kith.cli import main

os.cpu_count = lambda: 2
sys.argv = ["kith", "--help"]
try:
    main()
except SystemExit:
    pass
together = threading.Barrier(5)
threads = [threading.Thread(target=lambda: (bytearray(50_000), together.wait())) for _ in range(5)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
ctypes.CDLL(None).malloc_stats()
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="Only glibc has a heap for each thread.")
@pytest.mark.parametrize(("environment", "heaps"), [({}, 1), ({"MALLOC_ARENA_MAX": "3"}, 3)])
def test_threads_share_a_heap_unless_the_owner_says_otherwise(environment, heaps):
    ran = subprocess.run([sys.executable, "-c", _PROGRAM], env=environment, capture_output=True, text=True, check=True)
    assert ran.stderr.count("Arena ") == heaps
