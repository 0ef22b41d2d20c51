"""The pages that answer a user's own questions: a field's values, figures by field, and SQL.

In: a scope, such as the filtered records or an incident. Out: a table, whose rows filter the log or lead into it.
"""
