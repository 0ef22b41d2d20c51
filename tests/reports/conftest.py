import pytest

from logscope.api import Incident, Reason


@pytest.fixture
def incident_at():
    """An incident that quotes its record everywhere that a detector could."""

    def incident_at(log, record_id, **changes):
        record = log.record(record_id)
        values = {
            "id": 1,
            "rank": 1,
            "severity": "high",
            "score": 0.9,
            "title": record.message,
            "source": record.source,
            "reasons": (Reason("rate", record.message, expected=0.2, seen=312),),
            "evidence": (record.text,),
            "context": record.message,
        }
        values |= dict.fromkeys(("line", "first_line", "last_line"), record.line)
        values |= dict.fromkeys(("record", "first_record", "last_record"), record_id)
        values |= dict.fromkeys(("start", "end"), record.time)
        return Incident(**values | changes)

    return incident_at
