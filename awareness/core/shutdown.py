"""Set when this process begins to stop, so that streams, long polls and imports end at once."""

import threading

begun = threading.Event()
