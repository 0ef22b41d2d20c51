"""Turns labelled outages into examples for the ranking model.

In: folders of cases. `cases` reads and labels each, `variants` cuts it as logs also come (in a tail, without history,
with a log missing), and `examples` runs the diagnosis on those. Out: evidence with the right answers, for each network.
"""
