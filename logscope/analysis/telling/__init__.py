"""Tells an incident as a person would: suspect, cause, effect, impact, and what was ignored as routine.

In: an incident, the log and its diagnosis. Out: an `Account`. `teller` is the way in, and has `author` write each
account. `cast` gives each error group its part, `quotes` reads their lines, and `real_words` puts those in place of
templates. `access` reads requests from access logs, `impact` compares them with those before, `routine` counts what was
ignored, and `headline` sums up.
"""
