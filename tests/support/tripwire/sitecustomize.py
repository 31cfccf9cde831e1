"""Loaded by every Python process under test: refuses and records any attempt to reach beyond this machine."""

import os
import sys

_INSIDE = ("127.", "::1", "::ffff:127.", "localhost", "0.0.0.0", os.uname().nodename)


def _watch(event, arguments):
    if event == "socket.connect" and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    if host and not str(host).startswith((*_INSIDE, *os.environ.get("TRIPWIRE_ALLOWS", "").split())):
        with open(os.environ["TRIPWIRE_LOG"], "a") as log:
            print(event, host, sys.orig_argv, file=log)
        raise OSError("outside addresses are refused in tests")


sys.addaudithook(_watch)
