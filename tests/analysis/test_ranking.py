"""What the ranking model makes of several services' logs, and training one's own."""

import json
import random
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

import logscope
from logscope.analysis.diagnosis.ranker import EVIDENCE, evidence_signs, shipped_ranker

START = datetime(2025, 3, 4, 10, tzinfo=UTC)
TRACE = '\nTraceback (most recent call last):\n  File "shop.py", line 35, in show\n    x\n'


def stamp(second):
    return (START + timedelta(seconds=second)).isoformat(timespec="milliseconds")


def write(folder, **logs):
    folder.mkdir(parents=True, exist_ok=True)
    for name, lines in logs.items():
        (folder / f"{name}.log").write_text("".join(f"{stamp(at)} {text}\n" for at, text in sorted(lines)))
    return folder


def work(what, start=0, stop=240, every=1):
    return [(second, f"INFO {what} {int(second)}") for second in np.arange(start, stop, every).tolist()]


def each_second(text, start=180, stop=240, every=1):
    return [(second + 0.5, text) for second in range(start, stop, every)]


def healthy():
    """Three services, each with errors that come now and then."""
    return {
        "web": [*work("served page"), (31.2, "ERROR unknown voucher"), (170.4, "ERROR unknown voucher")],
        "stock": [*work("counted shelf"), (88.3, f"ERROR bad quantity{TRACE}ValueError: not a number")],
        "mail": [*work("sent letter", every=3), *((at, "ERROR address was rejected") for at in (12.1, 101.7, 203.9))],
    }


def raised(path, **options):
    return [each for each in logscope.scan(path, **options).incidents if each.severity != "low"]


def test_rare_routine_errors_are_no_incident(tmp_path):
    assert raised(write(tmp_path, **healthy())) == []


def test_an_orderly_restart_is_no_incident(tmp_path):
    logs = healthy()
    restart = [
        (120, "INFO shutting down"),
        (121, "INFO Starting stock v2"),
        (123, "INFO listening on port 7311"),
    ]
    logs["stock"] = [each for each in logs["stock"] if not 120 <= each[0] <= 123] + restart
    logs["web"].append((121.5, "WARN stock:7311: connection refused, will retry"))
    assert raised(write(tmp_path, **logs)) == []


def test_an_outage_that_recovered_is_still_high(tmp_path):
    logs = healthy()
    logs["stock"] += each_second("ERROR cannot write the ledger: No space left on device", 90, 130)
    [incident] = raised(write(tmp_path, **logs))
    assert (incident.severity, incident.recovered, incident.suspects[0].name) == ("high", True, "stock")


def test_the_line_that_says_why_leads_its_earlier_effects(tmp_path):
    logs = healthy()
    logs["web"] += each_second("ERROR POST http://stock:7311/holds responded with 500")
    logs["stock"] += each_second(f"ERROR hold failed{TRACE}KeyError: 'depot'", start=182)
    [incident] = raised(write(tmp_path, **logs))
    assert ("depot" in incident.title, incident.suspects[0].name) == (True, "stock")
    assert incident.start == START + timedelta(seconds=180.5)
    assert incident.suspects[0].probability > 0.6


def test_a_bare_address_is_tied_to_the_service_that_fails_with_each_call(tmp_path):
    logs = healthy()
    logs["web"] += each_second("ERROR POST http://192.0.2.8:7311/holds responded with 500", every=5)
    logs["stock"] += each_second("ERROR hold failed: unknown depot", every=5)
    suspects = raised(write(tmp_path, **logs))[0].suspects
    assert suspects[0].name == "stock" and "192.0.2.8" not in [each.name for each in suspects]


def test_a_server_whose_log_is_empty_is_named_as_its_file_is(tmp_path):
    logs = healthy() | {"mariadb": []}
    logs["stock"] += each_second("ERROR Can't connect to MySQL server on '192.0.2.9'")
    assert raised(write(tmp_path, **logs))[0].suspects[0].name == "mariadb"


def test_a_log_without_stamps_takes_part_in_the_outage(tmp_path):
    logs = healthy()
    logs["web"] += each_second("ERROR POST http://stock:7311/holds responded with 500")
    del logs["stock"]
    lines = [f"INFO counted shelf {n}" for n in range(180)] + [f"ERROR hold failed{TRACE}KeyError: 'depot'"] * 60
    (write(tmp_path, **logs) / "stock.log").write_text("\n".join(lines))
    [incident] = raised(tmp_path)
    assert ("depot" in incident.title, incident.suspects[0].name) == (True, "stock")


def test_a_death_early_in_a_long_log_is_found(tmp_path):
    killed = [(3000.5, "INFO exited: stock (terminated by SIGKILL; not expected)")]
    write(
        tmp_path, web=work("served page", stop=15_000, every=0.1), stock=work("counted shelf", stop=3000), keeper=killed
    )
    top = raised(tmp_path)[0]
    assert top.suspects[0].name == "stock" and "died" in top.suspects[0].reason


def test_requests_that_slow_down_early_in_a_long_log_are_found(tmp_path):
    logs = {"web": [], "stock": []}
    for number in range(40_000):
        tag, delay = f"request_id=r{number:07}", 0.8 * (9000 <= number < 12_000)
        logs["web"] += [(number, f"INFO asking {tag}"), (number + 0.03 + delay, f"INFO answered {tag}")]
        logs["stock"] += [(number + 0.01, f"INFO looking {tag}"), (number + 0.02 + delay, f"INFO found {tag}")]
    top = raised(write(tmp_path, **logs))[0]
    assert top.suspects[0].name == "stock"
    assert abs((top.start - START).total_seconds() - 9000) < 30


@pytest.mark.parametrize("network", EVIDENCE)
def test_evidence_counts_only_the_way_that_it_is_declared_to(network):
    signs = np.array(list(evidence_signs(network).values()))
    evidence = np.random.default_rng(0).random((len(signs), len(signs)))
    more = np.minimum(evidence + 0.3 * np.eye(len(signs)), 1)
    change = shipped_ranker().logits(network, more.tolist()) - shipped_ranker().logits(network, evidence.tolist())
    assert (change * signs >= -1e-4).all()


def own_case(folder, seed, *, fault):
    """In this system the mail service floods its log with errors now and then, and that is no failure."""
    rng, logs = random.Random(seed), healthy()
    start = rng.randrange(120, 200)
    if fault:
        logs["stock"] += each_second(f"ERROR hold failed{TRACE}KeyError: 'depot'", start)
    else:
        logs["mail"] += each_second("ERROR template was reloaded twice", start, start + 36)
    write(folder / "logs", **logs)
    truth = {"fault": "bad deploy", "service": "stock", "injected_at": stamp(start)} if fault else {"fault": None}
    (folder / "truth.json").write_text(json.dumps(truth))
    return folder / "logs"


def test_a_model_trained_on_ones_own_cases_replaces_the_shipped_one(run, tmp_path):
    for seed in range(8):
        own_case(tmp_path / "cases" / str(seed), seed, fault=seed % 2)
    harmless, outage = own_case(tmp_path / "a", 50, fault=False), own_case(tmp_path / "b", 51, fault=True)
    assert raised(harmless)

    assert run("train", "cases", "--method", "ranking", "-o", "ours.model").status == 0

    assert raised(harmless, model="ours.model") == []
    assert raised(outage, model="ours.model")[0].suspects[0].name == "stock"


@pytest.mark.parametrize(
    ("truth", "message"),
    [
        (None, "Found no cases"),
        ("{", "is not the truth of a case"),
        ('{"fault": "x"}', "it has no 'service'"),
        ('{"fault": "x", "service": "a", "injected_at": "soon"}', "soon"),
        ('{"fault": null}', "logs"),
    ],
)
def test_a_bad_case_is_refused_by_name(run, tmp_path, truth, message):
    (tmp_path / "cases/one").mkdir(parents=True)
    if truth:
        (tmp_path / "cases/one/truth.json").write_text(truth)
    result = run("train", "cases", "--method", "ranking", "-o", "ours.model")
    assert result.status == 2 and message in result.err
    assert not (tmp_path / "ours.model").exists()


def job(**more):
    """A scheduler, and workers that each do a part and end. The scheduler's messages follow the job's phases."""
    logs = {"scheduler": [*work("waiting for parts", stop=400), *work("merging part", start=400, stop=900, every=4)]}
    for number in range(6):
        end = 200 + 35 * number
        logs[f"part{'abcdef'[number]}"] = [*work("read block", start=5, stop=end), (end, f"INFO Task {number} done")]
    return {name: [*lines, *more.get(name, ())] for name, lines in logs.items()}


def test_the_phases_of_a_batch_job_are_no_incident(tmp_path):
    hangups = each_second("INFO reading from client 10.0.0.7 failed: connection reset by peer", 390, 400, 2)
    assert raised(write(tmp_path, **job(scheduler=hangups))) == []


@pytest.mark.parametrize(
    "line",
    [
        "INFO Lost executor 3 on 10.0.0.7, its parts will be run again",
        "INFO member 10.0.0.7 is now dead",
        f"FATAL part 3 gave up{TRACE}OSError: the spool is damaged",
    ],
)
def test_work_that_a_job_lost_and_made_up_for_is_an_incident(tmp_path, line):
    [incident] = raised(write(tmp_path, **job(scheduler=[(250.5, line)])))
    assert incident.start == START + timedelta(seconds=250.5)


def test_a_crash_leads_the_warning_that_each_start_gives(tmp_path):
    logs = healthy()
    logs["stock"] = work("counted shelf", stop=180)
    for at in (180, 200, 220):
        logs["stock"] += [
            (at, "FATAL assignment to entry in nil map"),
            (at + 8, "WARN no overrides, using defaults: no such file or directory"),
            (at + 8.1, "INFO listening on port 7311"),
        ]
    logs["web"] += each_second("ERROR stock:7311: connection refused")
    assert "nil map" in raised(write(tmp_path, **logs))[0].title


def test_the_line_before_an_unclean_exit_leads_the_supervisors_news(tmp_path):
    logs = healthy()
    logs["stock"] = [*work("counted shelf", stop=180), *each_second('CRITICAL unknown directive "prot"', 180, 190, 3)]
    logs["supervisor"] = [(at + 0.9, "WARN exited: stock (exit status 1; not expected)") for at in range(180, 190, 3)]
    assert "unknown directive" in raised(write(tmp_path, **logs))[0].title


@pytest.mark.parametrize(
    "text",
    [
        "timed out (see https://docs.example.org/errors) for http://10.0.0.9:7311/holds",
        "unable to connect to cache:6379 (the usual causes: https://docs.example.org/timeouts)",
    ],
)
def test_a_link_to_advice_is_no_suspect(tmp_path, text):
    logs = healthy()
    logs["web"] += each_second(f"ERROR {text}")
    assert "docs" not in [each.name for each in raised(write(tmp_path, **logs))[0].suspects]


def test_a_few_errors_that_the_baseline_lacks_are_an_incident(tmp_path):
    logs = healthy()
    baseline = write(tmp_path / "good", **logs)
    logs["stock"] += [(at, "ERROR price was left out") for at in (150.1, 150.2, 171.5, 171.6, 199.3)]
    [incident] = raised(write(tmp_path / "bad", **logs), baseline=baseline)
    assert ("price" in incident.title, incident.suspects[0].name) == (True, "stock")


@pytest.mark.parametrize("seed", range(6))
def test_a_steady_error_is_routine_on_each_route_that_it_strikes(tmp_path, seed):
    rng, lines = random.Random(seed), []
    for second in range(900):
        request = f"method=GET path=/{rng.choice(['cart', 'orders', 'stock', 'reports', 'users', 'vouchers'])}"
        failed = f'ERROR request failed {request} status=502 error="upstream timed out"'
        lines.append((second, failed if rng.random() < 0.04 else f"INFO request done {request} status=200"))
    assert raised(write(tmp_path, web=lines)) == []


def test_two_outages_that_share_a_callers_message_stay_apart(tmp_path):
    logs = {"web": work("served page", stop=1200), "stock": work("counted shelf", stop=1200)}
    for start, text in ((690, "cache:6379: connection refused"), (1070, "database is locked")):
        logs["web"] += each_second("ERROR http://stock:7311 responded with 500", start, start + 40)
        logs["stock"] += each_second(f"ERROR {text}", start, start + 40)
    titles = sorted(each.title.partition(",")[0] for each in raised(write(tmp_path, **logs)))
    assert len(titles) == 2 and "refused" in titles[0] and "locked" in titles[1]


@pytest.mark.parametrize(
    "text",
    ["Address lookup failed for parcel 4", "failed to resolve the address of parcel 4", "app:handle:11 - no label"],
)
def test_an_ordinary_word_is_no_host(tmp_path, text):
    logs = healthy()
    logs["mail"] += each_second(f"ERROR {text}: not connected")
    assert {each.name for each in raised(write(tmp_path, **logs))[0].suspects} <= set(logs)


def test_a_handled_exception_ends_no_start_once_the_service_is_at_work(tmp_path):
    logs = healthy()
    logs["stock"] = [(0, "INFO Starting stock v2"), *work("counted shelf", start=1, stop=239)]
    logs["stock"].append((239.5, f"ERROR bad quantity{TRACE}ValueError: not a number"))
    assert raised(write(tmp_path, **logs)) == []


def test_a_stop_that_takes_the_traffic_with_it_is_an_outage(tmp_path):
    logs = {
        "proxy": [*work("passed request", stop=180), (180, "INFO shutting down")],
        "stock": [*work("counted shelf", stop=180), *work("saved snapshot", every=30, stop=241)],
    }
    [incident] = raised(write(tmp_path, **logs))
    assert (incident.severity, incident.suspects[0].name) == ("high", "proxy")


def test_a_failed_call_outweighs_a_route_that_is_named_like_a_service(tmp_path):
    logs = healthy()
    logs["web"] += each_second("ERROR unable to connect to cache:6379")
    logs["web"] += each_second('ERROR "GET /stock/7 HTTP/1.1" 500')
    assert raised(write(tmp_path, **logs))[0].suspects[0].name == "cache"


def test_a_few_stack_traces_in_one_services_log_are_not_taken_for_routine(tmp_path):
    traces = [(at, f"ERROR unexpected exception{TRACE}TypeError: no length") for at in (20.5, 110.5, 200.5)]
    assert "TypeError" in raised(write(tmp_path, stock=[*work("counted shelf"), *traces]))[0].title
