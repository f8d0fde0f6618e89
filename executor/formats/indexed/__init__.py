"""Files that have a length, and give any of their elements without a pass over the others."""
