"""Grouping accuracy on the real output of the lab's programs. docs/miners.md has the method and the figures."""
