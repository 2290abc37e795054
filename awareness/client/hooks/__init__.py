"""Capture, injection and the context guard, the same for every host.

`entry` runs on the host's clock, and it and all that it imports must stay quick to load. It leaves
a note in the spool and starts `sender`, which does the rest in a process of its own.
"""
