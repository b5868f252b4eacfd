"""A small disk in memory, which a test can fill."""

import subprocess
from contextlib import contextmanager

import pytest


@contextmanager
def small_disk(folder):
    """The folder, or None where mounting is not allowed: it takes root on Linux."""
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=256m", "none", folder], capture_output=True).returncode:
        yield None
        return
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def filled(disk):
    if not disk:
        pytest.skip("Filling a disk needs the right to mount one.")
    done = subprocess.run(["dd", "if=/dev/zero", f"of={disk / 'filler'}", "bs=1M", "count=256"], capture_output=True)
    try:
        assert done.returncode, "The disk is not full."
        yield
    finally:
        (disk / "filler").unlink()
