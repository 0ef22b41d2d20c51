"""Tells an incident as a person would.

In: an incident, the log and its diagnosis. Out: an `Account`. `teller` is the way in.
"""
