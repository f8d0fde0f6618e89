"""Threads, and what ends their work: deadlines, cancellation and forks."""
