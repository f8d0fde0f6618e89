"""Runs a program for one element at a time: in C as far as it can, and else through its kernels."""
