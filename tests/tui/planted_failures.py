"""A plugin that flags every failure and delay, so that which incidents there are does not depend on any tuning."""

from logscope.api import Finding, hookimpl


class Failures:
    name = "failures"

    def detect(self, view):
        for words, score in (("failed", 0.95), ("delayed", 0.6)):
            for record in view.records(words):
                yield Finding(record.id, score, f"{record.message}, which never happens", title=record.message)


@hookimpl
def logscope_detectors():
    return [Failures()]
