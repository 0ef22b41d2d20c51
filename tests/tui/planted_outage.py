"""A plugin that names the suspect, so that pictures of the pages do not depend on how the ranking model is trained."""

from logscope.api import Finding, hookimpl


class Outage:
    name = "outage"

    def detect(self, view):
        for record in view.records("FATAL"):
            last = view.log.ids[-1]
            yield Finding(record.id, 0.99, "it ran out of memory", last=last, title="db died", entities=("db",))


@hookimpl
def logscope_detectors():
    return [Outage()]
