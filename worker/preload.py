"""A private Ray's worker imports this as it starts, so its libraries load while the search is still being prepared."""

import os
from importlib import import_module

from worker.loading import uncollected

with uncollected():
    for name in ("worker.actor", *os.environ["PINNSMITH_PRELOAD"].split()):
        import_module(name)
