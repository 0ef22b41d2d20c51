"""`k8s://NAMESPACE[/NAME]`: the logs, warnings and exits of a namespace's pods. `namespace.py` is the way in."""
