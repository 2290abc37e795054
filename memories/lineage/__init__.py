"""Which source said what of a card, a skill, a task and the like, and how to take it out again."""
