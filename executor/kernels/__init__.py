"""Kernels and block rules: a module for each op family, imported when first needed."""
