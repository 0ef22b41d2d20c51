"""Applies what the user has concluded to a finished report.

In: a `Report`, and the decisions stored for its log. Out: a `Report` that leads with them. `concluder` applies them in
turn, `identity` finds the incident that each is about, `reshaping` splits and merges, `causes` puts in the user's
cause, suspect and title, and `dismissals` says whether a dismissal still holds.
"""
