"""Makes something happen to a server, and waits for it to notice."""

import shutil
import time


def wait_until(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


def publish(source, base, number, damaged=None):
    """Copies a version in, less its warmup requests, which are most of the time to load it."""
    staged = shutil.copytree(source, base / "staged", ignore=shutil.ignore_patterns("*warmup*"))
    if damaged:
        (staged / damaged).write_bytes((source / damaged).read_bytes()[:50])
    staged.rename(base / str(number))
