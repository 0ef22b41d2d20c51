"""Trains the ranking model.

In: labelled outages and healthy logs. Out: the three networks that weigh errors, and choose the cause and the suspects.
"""
