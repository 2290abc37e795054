"""What needs the working tree: citations, the standing of branches, and a file's story."""
