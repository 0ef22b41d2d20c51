"""A plugin whose findings are fixed, so that tests of the screen do not depend on how real detectors are tuned."""

import os

import numpy as np

from logscope.api import Finding, hookimpl

PLANTED = {
    "pool exhausted": (0.9, "the connection pool ran out", "waiting 12 times a minute, usually 0.5"),
    "disk nearly full": (0.55, "the disk is filling", "91% used, usually 40%"),
    "bad path": (0.85, "bad path [/srv/in] [/ [bold]x", "seen [/bold] once \x1b[2J"),
}


class Planted:
    name = "planted"

    def detect(self, view):
        for words, (score, title, reason) in PLANTED.items():
            for record in view.records(words):
                yield Finding(record.id, score, reason, title=title, expected=0.5, seen=12, standalone=True)


class Scorer:
    name = "scorer"

    def detect(self, view):
        self._ids = view.log.ids
        return []

    def timeline(self):
        return np.array([self._ids[0], self._ids[-1]]), np.array([0.1, 1.0])


class Chatty:
    name = "chatty"

    def detect(self, view):
        print("CHATTER")
        os.write(1, b"CHATTER\n")
        os.write(2, b"CHATTER\n")
        return []


@hookimpl
def logscope_detectors():
    return [Planted(), Scorer(), Chatty()]
