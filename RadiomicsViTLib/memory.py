"""Tuning for the processes that are ours alone: the command and its workers. Slicer's and a script's are left be."""

import atexit
import gc

_MIDDLE_COLLECTIONS_PER_FULL = 100  # Python's own is 10


def tune_memory() -> None:
    """Spend less time on getting memory and on giving it back."""
    # Freeing one large block tells glibc to keep such blocks, where it would else fault in every temporary anew.
    bytes(30 << 20)
    # A full garbage collection walks through all that the libraries have loaded, which for a study takes a second in
    # all, and another at the exit. The frequent collections of young objects stay as they are.
    young, middle, _ = gc.get_threshold()
    gc.set_threshold(young, middle, _MIDDLE_COLLECTIONS_PER_FULL)
    atexit.register(gc.freeze)
