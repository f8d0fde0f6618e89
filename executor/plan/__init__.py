"""Turns the nodes that a step or a function needs into Python that runs them."""
