"""Compares many hosts or runs: which are unlike the rest, what they share, and where it started."""
