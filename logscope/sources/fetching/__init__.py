"""Runs the connectors that plugins provide for URLs such as `k8s://shop`.

In: a URL and its connector, which works through a `Fetch`. Out: sources, held back until every history has arrived.
"""
