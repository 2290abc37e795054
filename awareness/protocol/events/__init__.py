"""Events as clients write, list and search them."""
