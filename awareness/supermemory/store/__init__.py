"""What the dialect's routes do: tags as memories, documents as threads, and memories as cards.

It is given typed values, and knows nothing of requests or replies.
"""
