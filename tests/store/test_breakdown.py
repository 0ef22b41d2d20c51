import json

import numpy as np
import pytest

import logscope
from logscope.store.query import breakdown, percentiles
from logscope.store.query.attributes import DURATION, ROUTE, SOURCE, Attribute, offers_in
from logscope.store.query.breakdown import Question, break_down, round_edges
from logscope.store.query.filters import select

USER = Attribute("user", is_field=True)


@pytest.fixture
def read(tmp_path):
    def read(**files):
        """Each file has ten lines a second."""
        for name, lines in files.items():
            stamps = (f"2025-03-04T10:{n // 600:02}:{n // 10 % 60:02}Z" for n in range(len(lines)))
            (tmp_path / f"{name}.log").write_text("".join(map("{} INFO {}\n".format, stamps, lines)))
        return logscope.read(tmp_path)

    return read


def answer(log, question):
    return break_down(log, log.ids, question, lambda share: None)


@pytest.mark.parametrize(("room", "tolerance"), [(400_000, 1e-9), (4000, 0.005)])
def test_percentiles_are_values_that_occurred_and_are_rounded_only_for_lack_of_room(read, monkeypatch, room, tolerance):
    monkeypatch.setattr(breakdown, "_BATCH_RECORDS", 700)
    monkeypatch.setattr(percentiles, "_MOST_ROWS", room)
    took = np.random.default_rng(0).integers(1000, 100_000, 9000)
    log = read(a=[f"done user={'ab'[n % 2]} took={each}ms" for n, each in enumerate(took)])

    for group, own in zip(answer(log, Question((USER,), DURATION)).groups, (took[::2], took[1::2]), strict=True):
        expected = np.percentile(own, [50, 95, 99, 100], method="inverted_cdf") / 1000

        assert [group.figures[name] for name in ("p50", "p95", "p99", "max")] == pytest.approx(expected, tolerance)
        assert took[group.largest] == own.max()
        assert group.figures["count"] == group.over_time["count"].sum() == 4500


def test_the_commonest_of_too_many_values_have_exact_counts(read, monkeypatch):
    for name, value in {"_BATCH_RECORDS": 100, "_MOST_CANDIDATES": 50, "MOST_GROUPS": 2}.items():
        monkeypatch.setattr(breakdown, name, value)
    users = ["late" if n == 0 or (n > 1500 and n % 5 == 1) else f"u{n}" if n % 10 else "ann" for n in range(3000)]

    found = answer(read(a=[f"login user={user}" for user in users]), Question((USER,)))

    assert [(*each.values, each.figures["count"]) for each in found.groups] == [("late", 301), ("ann", 299)]
    assert (found.records, found.distinct) == (3000, None)


def test_steps_of_time_are_whole_seconds_so_that_steady_traffic_looks_steady(read):
    [group] = answer(read(a=["tick"] * 1020), Question((SOURCE,))).groups

    assert set(group.over_time["count"]) == {30}


def test_a_filter_on_a_route_keeps_what_was_counted_and_tells_versions_apart(read):
    paths = ["/v1/orders/7", "/v2/orders/8?full=1", "/v1/orders/9", "/health"]
    log = read(a=[*(f'"GET {path} HTTP/1.1" 200' for path in paths), "could not GET /v1/orders/7"])

    groups = answer(log, Question((ROUTE,))).groups

    assert {each.values[0]: select(log, [ROUTE.filter_on(log, each.values[0])]).tolist() for each in groups} == {
        "GET /v1/orders/:id": [0, 2],
        "GET /v2/orders/:id": [1],
        "GET /health": [3],
    }


def test_a_field_has_the_unit_that_its_values_or_its_name_show(read):
    records = [{"wait_ms": n, "took": f"{n}s", "bytes": n, "depth": n or "n/a", "who": "a"} for n in range(20)]
    log = read(busy=["tick"] * 9000, quiet=list(map(json.dumps, records)))

    offers = [offer for offer in offers_in(log, log.ids) if offer.attribute.is_field]

    assert {each.attribute.name: (each.attribute.unit, each.amounts[-1:]) for each in offers} == {
        "wait_ms": ("duration", [0.019]),
        "took": ("duration", [19]),
        "bytes": ("size", [19]),
        "depth": ("number", [19]),
        "who": (None, []),
    }


@pytest.mark.parametrize(
    "amounts",
    [[0, 0], [7], [-30, 45], [41, 58], [0, 0.003, 4.2], [1e-6, 90], [0.001, 0.03], [-1e308, 1e308], [1e-320, 1e308]],
)
def test_ranges_hold_every_amount_once(read, amounts):
    log, size = read(a=[f"done n={each}" for each in amounts]), Attribute("n", True, "number")
    edges = round_edges(amounts)

    groups = answer(log, Question((), size, edges)).groups

    assert list(edges) == sorted(set(edges))
    assert np.isfinite(edges).all()
    assert sum(each.figures["count"] for each in groups) == len(amounts)


def test_a_field_is_read_once_for_several_questions_but_again_for_another_log(read):
    log = read(a=["login user=ann"] * 5000)
    answer(log, Question((USER,)))
    other = read(a=["login user=bob"] * 5000)

    assert [answer(each, Question((USER,))).groups[0].values for each in (log, other)] == [("ann",), ("bob",)]
