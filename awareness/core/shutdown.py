"""Set when this process begins to stop, so that streams and long polls end without a wait."""

import threading

begun = threading.Event()
