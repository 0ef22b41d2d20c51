import csv
import re
import subprocess
import sys
import threading
import time
from collections import Counter

import pytest

from logscope.demo import FAULTS, SESSION_PATTERN, fleet, labelled_log, outage, service_run, session_log
from logscope.demo.layouts import Entry, python
from logscope.demo.live import Player
from logscope.demo.run import GeneratedLog, Run
from logscope.demo.service import HOUR, Service

ERRORS = ("error", "critical")


def test_a_seed_gives_the_same_logs_in_another_process():
    code = "from logscope.demo import *; print(service_run(5, 'silence', lines=2000).logs['app.log'].text(), end='')"
    elsewhere = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert elsewhere == service_run(5, "silence", lines=2000).logs["app.log"].text()


def test_seeds_change_the_messages_and_days_do_not():
    def patterns(seed, day):
        return {entry.pattern for entry in service_run(seed, lines=8000, day=day).logs["app.log"].entries}

    assert len(patterns(1, 0) & patterns(1, 1)) > 0.9 * len(patterns(1, 0))
    assert len(patterns(1, 0) & patterns(2, 0)) < 0.3 * len(patterns(1, 0))


def test_outage_labels_start_at_a_quiet_cause_before_the_errors(tmp_path):
    run = outage()
    run.write(tmp_path)
    with run.write_labels(tmp_path / "labels.csv").open() as file:
        rows = list(csv.DictReader(file))
    labelled = {name: [] for name in run.logs}
    lines = {name: (tmp_path / name).read_text().splitlines() for name in run.logs}
    for row in rows:
        labelled[row["source"]] += lines[row["source"]][int(row["first_line"]) - 1 : int(row["last_line"])]

    [cause] = labelled["inventory.log"]
    assert '"warning"' in cause and "exclusive lock" in cause and "14:02:03" in cause
    failed = [line for line in lines["checkout.log"] if "checkout failed" in line]
    assert len(failed) > 300 and set(failed) <= set(labelled["checkout.log"])
    assert not any("coupon" in line for line in labelled["checkout.log"])


def test_the_healthy_shop_has_routine_errors_and_no_fault():
    run = outage(healthy=True)
    assert run.truth is None
    assert not any(log.faulty_lines() for log in run.logs.values())
    assert any(entry.level == "error" for entry in run.logs["checkout.log"].entries)


def test_request_ids_cross_services():
    logs = outage().logs
    names = ("gateway.log", "checkout.log", "inventory.log")
    assert len(set.intersection(*(set(re.findall(r"request_id=(\w+)", logs[name].text())) for name in names))) > 1000


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_changes_only_its_own_source_and_span(fault):
    healthy, broken = service_run(3, lines=4000), service_run(3, fault, lines=4000)
    truth = broken.truth
    for name in healthy.logs:
        before, after = ({(entry.time, entry.text) for entry in run.logs[name].entries} for run in (healthy, broken))
        assert bool(before ^ after) == (name == truth.source)
        assert all(truth.start - 2 <= time <= truth.end + 2 for time, _ in before ^ after)
    marked = [entry for entry in broken.logs[truth.source].entries if entry.faulty]
    assert marked
    assert any(entry.level in ERRORS for entry in marked) == (fault == "severity")


def test_traffic_swings_over_a_healthy_day():
    by_hour = Counter(int(entry.time // HOUR % 24) for entry in service_run(0, hours=24).logs["access.log"].entries)
    assert by_hour[14] > 2.5 * by_hour[2]


def test_the_label_column_is_not_the_level(tmp_path):
    lines = labelled_log(1, lines=6000).write(tmp_path / "a.log", label_column=True).read_text().splitlines()
    assert {line.split()[0] for line in lines} == {"-", "FAULT"}
    entries = [entry for seed in range(4) for entry in labelled_log(seed, lines=2000).entries]
    assert len({(entry.faulty, entry.level in ERRORS) for entry in entries}) == 4


@pytest.mark.parametrize("group", ["chatter", "failures"])
def test_the_next_release_changes_a_third_of_the_messages(group):
    for seed in range(20):
        service = Service.draw(seed)
        old, new = getattr(service, group), getattr(service.next_release(), group)
        assert abs(sum(a.pattern != b.pattern for a, b in zip(old, new, strict=True)) - len(old) / 3) < 1


def test_every_session_has_a_label(tmp_path):
    log = session_log(0, sessions=600)
    with log.write_session_labels(tmp_path / "labels.csv").open() as file:
        labels = {row["session"]: row["label"] for row in csv.DictReader(file)}
    assert set(labels) == set(re.findall(SESSION_PATTERN, log.text()))
    assert 5 < Counter(labels.values())["Anomaly"] < 40


def test_a_fleet_has_the_faulty_hosts_asked_for():
    hosts = dict(fleet(0, hosts=12, faulty=3, lines=300))
    faulty = [name for name, run in hosts.items() if run.logs["app.log"].faulty_lines()]
    assert len(hosts) == 12 and len(faulty) == 3
    assert faulty == [name for name, run in hosts.items() if run.truth]


def test_a_live_run_writes_the_past_at_once_and_the_rest_in_order(tmp_path):
    now = time.time()
    log = GeneratedLog(python, [Entry(now + step / 10, "info", "main", f"step {step}") for step in range(-2, 3)])
    player = Player(Run({"app.log": log}), tmp_path)
    assert "step -1" in (tmp_path / "app.log").read_text()
    player.play(threading.Event())
    assert (tmp_path / "app.log").read_text() == log.text()
