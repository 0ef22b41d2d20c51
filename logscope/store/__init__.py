"""Holds a parsed log.

In: batches of records, through `loading`. Out: a `Log`, whose columns are in memory and whose text stays on disk.
`query` filters, searches and groups it. `marks` keeps the user's notes, conclusions and last view.
`earlier_templates.py` finds a log's records among the templates that the first release stored.
"""
