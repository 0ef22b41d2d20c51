"""Takes off what runtimes, journals and collectors put around the lines that a program wrote.

In: a source's lines. Out: the program's own lines, each with the time, level and writer that its envelopes gave.
`catalog.py` lists the envelopes, `recognition.py` finds one for each shape, and `unwrapping.py` takes them off in turn.
`unwrapped.py` holds the result.
"""
