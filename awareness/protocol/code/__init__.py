"""Files, commits, branches and citations on the wire."""
