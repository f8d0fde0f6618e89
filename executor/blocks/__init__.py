"""Blocks: many dataset elements held as columns, and how an op runs once for all of them."""
