"""Reads times.

In: stamps in log text, or times that a user typed. Out: microseconds in UTC, with a missing year or zone filled in.
`stamp_patterns.py` lists the forms of stamp, `stamp_reading.py` turns them into numbers, and `clock.py` into times.
"""
