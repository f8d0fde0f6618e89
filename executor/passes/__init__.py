"""Rewrites of a function's program that make it quicker, each behind a switch of `Tuning`."""
