"""Decides from a diagnosis which service a failure started in, and which line says why.

In: the log. Out: scores for findings, and suspects for incidents. `diagnoser` chooses the windows to diagnose.
`conduct` and `accusations` collect the `charges` against each service, which `suspects` has the model rank. `causes`
does the same for lines. `weighing` applies the model's answers to the findings, within the `bounds` set for it.
"""
