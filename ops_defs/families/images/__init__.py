"""Ops that decode, resize, warp, recolour and filter images."""
