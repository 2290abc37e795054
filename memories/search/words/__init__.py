"""Find the stored words that a word of a query stands for, though they are spelt otherwise."""
