"""The real kubectl and kube-apiserver, with a stand-in for the kubelet."""

import json
import os
import random
import signal
import socket
import time
from collections import Counter
from contextlib import closing
from http.client import HTTPConnection

import psutil
import pytest
from hosts import wait_for

import logscope
from logscope.testing import follow_url, read_url

LAST_WORDS = {
    "python": (
        [
            "INFO Starting checkout v2.4",
            "Traceback (most recent call last):",
            '  File "main.py", line 2, in <module>',
            "KeyError: 'DB_URL'",
        ],
        "KeyError: 'DB_URL'",
    ),
    "plain": (["checkout 2.4", "reading config.yaml", "config key payments.url is missing"], "payments.url is missing"),
    "logfmt": (["level=info msg=starting", 'level=error msg="migration 42 did not apply"'], "migration 42"),
    "go": (
        ["listening on :80", "panic: nil map", "", "goroutine 1 [running]:", "main.main()", "\t/a/main.go:4"],
        "nil map",
    ),
    "usage": (["Error: unknown flag: --prot", "Usage:", "checkout [flags]", "Flags: --port"], "unknown flag"),
    "farewell": (["INFO Starting checkout", "ERROR the ledger is locked", "INFO Shutting down"], "ledger is locked"),
}


def said(log):
    """Each source's lines, without the runtime's stamps."""
    lines = {}
    for source, text in zip(log.columns().source, log.texts(log.ids), strict=True):
        if not (name := log.sources[source].name).endswith("/events"):
            lines.setdefault(name, []).extend(line.partition(" ")[2] for line in text.split("\n"))
    return lines


def events(log):
    return [json.loads(text)["msg"] for text in log.texts(log.ids) if text.startswith("{")]


def notices(log):
    return [notice.text for notice in log.notices]


def serving(shop, workload, suffix="k2x4q", seconds=600):
    """A healthy pod with routine errors."""
    began, pod = time.time() - seconds, shop.pod(workload, suffix)
    run = pod.start(at=began)
    run.say(f"INFO Starting {workload} v1.0", "INFO Listening on port 8080", at=began)
    for second in range(1, seconds):
        run.say(
            f"INFO served /items/{second}",
            *[f"ERROR coupon {second} has expired"] * (second % 70 == 33),
            at=began + second,
        )
    return pod


def crash_loop(shop, words, code=1, reason=None, is_backing_off=True, lingering=0.1, suffix="k2x4q"):
    pod = shop.pod("checkout", suffix)
    for began in range(int(time.time()) - 300, int(time.time()) - 60, 50):
        run = pod.start(at=began, report=False)
        run.say(*words, at=began + 0.6)
        run.end(code, reason, at=began + 0.6 + lingering)
    if is_backing_off:
        pod.back_off()
    else:
        pod.start().say(words[0])
    shop.event(pod.name, "BackOff", f"Back-off restarting failed container app in pod {pod.name}_shop(1f)", count=14)
    return pod


@pytest.mark.parametrize("is_backing_off", [True, False])
@pytest.mark.parametrize("kind", LAST_WORDS)
def test_last_words_of_a_crash_looping_pod_are_the_top_incident(shop, run, kind, is_backing_off):
    words, cause = LAST_WORDS[kind]
    serving(shop, "web"), serving(shop, "cart")
    pod = crash_loop(shop, words, is_backing_off=is_backing_off)
    result = run(shop.url)
    first = result.out.partition("\n1. ")[2].partition("\n2. ")[0]
    assert (result.status, result.err) == (0, "")
    assert "HIGH  checkout" in first
    assert cause in first.partition("cause")[2].partition("effect")[0]
    top, *others = logscope.scan(shop.url).incidents
    assert (top.source, top.suspects[0].name) == (f"{pod.name}/app.previous", "checkout")
    assert "5 times" in top.suspects[0].reason
    assert {each.severity for each in others} <= {"low"}


@pytest.mark.parametrize(("code", "lingering"), [(1, 10), (0, 0.1)])
def test_last_words_lead_also_if_the_exit_is_slow_or_its_code_is_zero(shop, code, lingering):
    serving(shop, "web")
    pod = crash_loop(shop, ["INFO Starting checkout", "ERROR could not get the lock"], code, lingering=lingering)
    top = logscope.scan(shop.url).incidents[0]
    assert (top.severity, top.source, top.line) == ("high", f"{pod.name}/app.previous", 2)


def test_replicas_that_crash_alike_are_one_incident(shop):
    serving(shop, "web")
    for suffix in ("bbbbb", "ccccc", "ddddd"):
        crash_loop(shop, LAST_WORDS["plain"][0], suffix=suffix)
    [top] = [each for each in logscope.scan(shop.url).incidents if each.severity != "low"]
    assert (top.source.endswith("/app.previous"), top.line) == (True, 3)


def test_pod_that_cannot_start_is_an_incident_beside_its_old_replica(shop):
    serving(shop, "web"), serving(shop, "cart")
    pod = shop.pod("cart", "b7z9t")
    pod.report(reason="ImagePullBackOff", message='Back-off pulling image "shop:v9"')
    top = logscope.scan(shop.url).incidents[0]
    assert (top.severity, top.suspects[0].name, "ImagePullBackOff" in top.title) == ("high", "cart", True)


def test_crash_of_days_ago_makes_no_incident_of_younger_pods_and_is_left_out_by_since(shop):
    serving(shop, "web", seconds=900), serving(shop, "cart", seconds=900)
    pod, then = shop.pod("billing"), time.time() - 4 * 86_400
    crashed = pod.start(at=then)
    crashed.say("INFO Starting billing v1", "FATAL the ledger is locked", at=then), crashed.end(1, at=then + 1)
    run = pod.start(at=then + 2)
    run.say("INFO Starting billing v1", "INFO Listening on port 80", at=then + 2)
    for hour in range(1, 96):
        run.say("INFO closed the books", at=then + 3600 * hour)
    serious = [each for each in logscope.scan(shop.url).incidents if each.severity != "low"]
    assert {each.source for each in serious} <= {f"{pod.name}/app.previous"}
    assert not events(read_url(shop.url, since="1h"))


def test_evicted_pod_without_a_log_is_no_failure_to_read(shop):
    pod = shop.pod("web")
    pod.start().end(137, "ContainerStatusUnknown")
    pod.report()
    pod.runs["app"].clear()
    log = read_url(shop.url)
    assert (len(log), log.notices) == (0, [])


def test_break_of_a_quiet_container_is_told_and_so_is_its_end(shop):
    pod = shop.pod("web")
    run = pod.start()
    with follow_url(shop.url) as tail:
        wait_for(lambda: any("follow=true" in path for _, path in shop.cluster.kubelet.requests))
        run.say("hello")
        tail.wait_until(lambda: tail.texts)
        pod.failure = "the node is not ready"
        run.break_streams()
        tail.wait_until(lambda: tail.log.notices)
        pod.failure = None
        tail.wait_until(lambda: tail.log.notices[-1].withdraws)
        assert [text.partition(" ")[0] for text in notices(tail.log)] == ["Lost", "Reading"]


def test_login_plugin_that_fails_is_quoted(cluster, shop, run, tmp_path, monkeypatch):
    config = json.loads(cluster.kubeconfig.read_text())
    plugin = {"command": "sh", "args": ["-c", "echo Your session has expired >&2; exit 1"], "interactiveMode": "Never"}
    config["users"][0]["user"] = {"exec": {"apiVersion": "client.authentication.k8s.io/v1", **plugin}}
    (tmp_path / "config").write_text(json.dumps(config))
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "config"))
    assert run("scan", shop.url).err.endswith("kubectl could not log in: Your session has expired.\n")


def test_container_killed_for_memory_has_that_as_its_cause(shop):
    serving(shop, "web")
    crash_loop(shop, ["INFO Starting checkout v2.4", "warming the cache"], 137, "OOMKilled")
    top = logscope.scan(shop.url).incidents[0]
    assert (top.severity, top.suspects[0].name) == ("high", "checkout")
    assert "OOMKilled" in top.title


def test_healthy_namespace_with_a_rollout_is_quiet(shop):
    serving(shop, "web"), serving(shop, "cart")
    new = serving(shop, "web", "b7z9t", seconds=100)
    shop.event(new.name, "Unhealthy", "Readiness probe failed: connection refused", at=time.time() - 100)
    assert {each.severity for each in logscope.scan(shop.url).incidents} <= {"low"}


def test_every_container_is_read_with_its_previous_run_and_events(shop):
    pod = shop.pod("web", containers=("app", "agent", "unborn"), init=("migrate",))
    migration, first = pod.start("migrate"), pod.start("app")
    migration.say("migrated"), migration.end(), first.say("first run"), first.end(3)
    pod.start("app").say("second run")
    pod.start("agent").say("no line end", end="")
    shop.event(pod.name, "Unhealthy", "Liveness probe failed")
    shop.event(pod.name, "Pulled", "Image is there", type="Normal")
    shop.event("cart-5c8d7b9f4", "FailedCreate", "exceeded quota", kind="ReplicaSet")
    log = read_url(shop.url)
    assert said(log) == {
        f"{pod.name}/migrate": ["migrated"],
        f"{pod.name}/app.previous": ["first run"],
        f"{pod.name}/app": ["second run"],
        f"{pod.name}/agent": ["no line end"],
    }
    assert {*events(log)} == {
        "web exited with code 3",
        "Unhealthy: Liveness probe failed",
        "FailedCreate: exceeded quota",
    }
    assert {"web/events", "cart/events"} < {*log.streams}
    assert not log.notices


def test_run_that_ended_after_the_listing_is_read_once(shop):
    pod = shop.pod("web")
    first = pod.start(report=False)
    first.say("first"), first.end(1)
    second = pod.start()
    second.say("second"), second.end(1)
    pod.backing_off.add("app")  # the kubelet knows, and the API server does not yet
    assert list(said(read_url(shop.url)).values()) == [["second"]]


@pytest.mark.parametrize(
    ("suffix", "workloads"),
    [
        ("/web", ["web", "web"]),
        ("/deploy/web", ["web", "web"]),
        ("/db", ["db"]),
        ("/db-0", ["db"]),
        ("/db-0/postgres", ["db"]),
        ("/backup", ["backup"]),
        ("/web*", ["web", "web", "web-admin"]),
        ("/db,web-admin", ["db", "web-admin"]),
        ("?selector=app=web", ["web", "web"]),
        ("?selector=app in (db,web-admin)", ["db", "web-admin"]),
        ("?container=postgres", ["db"]),
    ],
)
def test_pods_are_chosen_by_name_workload_or_selector(shop, suffix, workloads):
    pods = {
        shop.pod("web"): "web",
        shop.pod("web", "b7z9t"): "web",
        shop.pod("web-admin"): "web-admin",
        shop.pod("db", "0", containers=("postgres",), kind="StatefulSet"): "db",
        shop.pod("backup-29140320", kind="Job"): "backup",
    }
    for pod, workload in pods.items():
        pod.start(*pod.runs).say(workload)
        shop.event(pod.name, "Unhealthy", workload)
    log = read_url(shop.url + suffix)
    assert sorted(lines[0] for lines in said(log).values()) == workloads
    assert sorted(log.stated_services[source] for source in said(log)) == workloads
    assert sorted(events(log)) == [f"Unhealthy: {workload}" for workload in workloads]


def test_context_gives_the_namespace_and_two_namespaces_stay_apart(cluster, shop):
    home = cluster.namespace("home")
    home.pod("db", "0", kind="StatefulSet").start().say("at home")
    shop.pod("db", "0", kind="StatefulSet").start().say("in the shop")
    assert said(read_url("k8s://?context=at-home")) == {"db-0/app": ["at home"]}
    both = said(logscope.read("k8s://home", shop.url))
    assert both == {"home/db-0/app": ["at home"], f"{shop.name}/db-0/app": ["in the shop"]}


def test_since_is_passed_on(cluster, shop):
    run = shop.pod("web").start(at=time.time() - 7200)
    run.say("old", at=time.time() - 7000), run.say("new")
    assert list(said(read_url(shop.url, since="1h")).values()) == [["new"]]
    assert all("sinceTime=" in path for _, path in cluster.kubelet.requests)


def test_one_failed_pod_is_one_line_and_the_rest_are_read(shop, run):
    shop.pod("web").start().say("fine")
    broken = shop.pod("cart")
    broken.start().say("unseen")
    broken.failure = "the node is not ready"
    result = run("parse", shop.url)
    assert (result.status, result.out.count("\n"), "fine" in result.out) == (2, 1, True)
    assert result.err.startswith(f"logscope: Cannot read {broken.name}/app: ")
    assert (result.err.count("\n"), "the node is not ready" in result.err) == (1, True)


@pytest.mark.parametrize("command", ["scan", "tail"])
@pytest.mark.parametrize(
    ("suffix", "cause"),
    [
        ("?context=viewer", 'User "viewer" cannot list resource "pods"'),
        ("?context=stranger", "refused kubectl's credentials"),
        ("?context=gone", "connection refused"),
        ("?context=--help", "cannot locate context --help"),
        ("?selector=a b c", "unable to parse requirement"),
        ("?label=app", "has no option 'label'. It takes selector, context, container"),
        (";reboot", "cannot name a namespace"),
    ],
)
def test_refusal_is_one_line(shop, run, command, suffix, cause):
    result = run(command, shop.url + suffix)
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert cause in result.err


def test_empty_namespace_says_so(shop, run):
    assert run("scan", shop.url).err == f"logscope: Cannot read {shop.url}: no pod is in the namespace {shop.name}.\n"


def test_logs_that_are_forbidden_are_told_once(shop):
    for name in ("web", "cart", "db"):
        shop.pod(name).start().say("unseen")
    shop.allow("pods", "events")
    [notice] = notices(read_url(f"{shop.url}?context=viewer"))
    assert 'cannot get resource "pods/log"' in notice


def test_tail_works_with_no_right_to_watch_or_to_read_events(shop):
    shop.allow("pods", "pods/log", verbs=("get", "list"))
    with follow_url(f"{shop.url}?context=viewer") as tail:
        shop.pod("web").start().say("late")
        tail.wait_until(lambda: tail.texts)
        assert tail.texts[0].endswith(" late")
        assert "are left out" in notices(tail.log)[0]


def test_tail_reads_each_run_of_a_restarting_container_once(shop):
    pod = shop.pod("web")
    run = pod.start()
    run.say("run 0")
    with follow_url(shop.url) as tail:
        for number in (1, 2, 3):
            tail.wait_until(lambda n=number: f"run {n - 1}" in "".join(tail.texts))
            run.say(f"dying {number}", end="" if number == 2 else "\n"), run.end(1)
            if number != 3:  # the last is restarted before the API server hears of its end
                pod.back_off()
                tail.wait_until(lambda n=number: len(events(tail.log)) == n)
            run = pod.start()
            run.say(f"run {number}")
        tail.wait_until(lambda: "run 3" in "".join(tail.texts) and len(events(tail.log)) == 3)
        tail.read_for(1.5)
        expected = ["run 0", "dying 1", "run 1", "dying 2", "run 2", "dying 3", "run 3"]
        assert (list(said(tail.log).values()), notices(tail.log)) == ([expected], [])


def test_tail_alerts_on_a_pod_that_begins_to_crash(shop, spawn):
    serving(shop, "web")
    tail = spawn("tail", shop.url, "--format", "jsonl")
    wait_for(lambda: any("follow=true" in path for _, path in shop.cluster.kubelet.requests))
    pod = shop.pod("checkout")
    run = pod.start()
    run.say(*LAST_WORDS["python"][0]), run.end(1), pod.back_off()
    alert = next(event for event in map(json.loads, tail.stdout) if event["severity"] == "high")
    assert alert["suspects"][0]["name"] == "checkout"


def test_tail_of_200_pods_with_churn_and_breaks_loses_and_doubles_nothing(cluster, shop):
    rng, written, names = random.Random(1), Counter(), iter(range(1000))

    def write(pod):
        # Equal lines with one stamp are what a resumed stream gets wrong most easily.
        lines = [f"INFO order {rng.randrange(3)} in {pod.name}"] * rng.randint(1, 3)
        pod.runs["app"][-1].say(*lines, at=round(time.time(), 1))
        written.update(lines)

    def born():
        pod = shop.pod(f"shop{next(names) % 20}", "".join(rng.choices("bcdfghjklmnpqrstvwxz", k=5)))
        pod.start()
        write(pod)
        return pod

    def read():
        return Counter(line for lines in said(tail.log).values() for line in lines)

    def catch_up():
        tail.wait_until(lambda: len(tail.log) >= written.total() and read().total() >= written.total(), 180)

    pods = [born() for _ in range(200)]
    with follow_url(shop.url) as tail:
        for turn in range(6):
            rng.shuffle(pods)
            for pod in pods:
                write(pod)
            for pod in pods[:20]:
                pod.runs["app"][-1].break_streams()
            for pod in pods[20:30]:
                pod.runs["app"][-1].end(1)
                pod.start()
            if turn == 2:
                cluster.kill_api_server()
                for pod in pods:
                    write(pod)
                cluster.start_api_server()
            if turn == 4:
                [proxy] = [each for each in psutil.Process().children() if "proxy" in each.cmdline()]
                proxy.kill()
            pods += [born() for _ in range(15)]
            for pod in pods:
                write(pod)
            catch_up()  # a deleted pod's log is gone, so it must have been reached by then
            for pod in pods[30:45]:
                write(pod)
                pod.delete()
            del pods[30:45]
        catch_up()
        tail.read_for(3)
        assert read() == written
        assert len([each for each in psutil.Process().children() if "proxy" in each.cmdline()]) == 1
        assert not [notice for notice in tail.log.notices if notice.unreadable]


def test_proxy_only_reads_the_namespace_and_only_for_its_user(shop):
    shop.pod("exec-runner").start().say("hello")
    with follow_url(shop.url) as tail:
        tail.wait_until(lambda: tail.texts)
        [command] = [each.cmdline() for each in psutil.Process().children() if "proxy" in each.cmdline()]
        [path] = [part.partition("=")[2] for part in command if part.startswith("--unix-socket")]

        def status(method, target):
            with closing(HTTPConnection("localhost")) as connection:
                connection.sock = socket.socket(socket.AF_UNIX)
                connection.sock.connect(path)
                connection.request(method, target)
                return connection.getresponse().status

        assert os.stat(os.path.dirname(path)).st_mode & 0o777 == 0o700
        assert status("GET", f"{shop.root}/pods") == 200
        refused = [("DELETE", f"{shop.root}/pods"), ("GET", f"{shop.root}/secrets"), ("GET", "/api/v1/pods")]
        assert [status(*each) for each in refused] == [403] * 3
    assert not os.path.exists(os.path.dirname(path))


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_nothing_outlives_logscope(shop, spawn, ending):
    shop.pod("web").start().say("hello")
    tail = spawn("tail", shop.url)
    wait_for(lambda: any("follow=true" in path for _, path in shop.cluster.kubelet.requests))
    children = psutil.Process(tail.pid).children(recursive=True)
    [path] = [part.partition("=")[2] for each in children for part in each.cmdline() if "--unix-socket" in part]
    tail.send_signal(ending)
    assert "Traceback" not in tail.communicate(timeout=60)[1]
    wait_for(lambda: not any(map(is_alive, children)), 30)
    assert not os.path.exists(os.path.dirname(path))


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
