"""Which numbers each tensor may hold, and which of them it really gets.

`values` says what is known of one tensor, and `analysis` works that out on demand. The other
modules fill the table of `transfers`, which says how each op treats ranges.
"""
