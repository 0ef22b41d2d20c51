"""The real docker command, with a stand-in for its daemon."""

import json
import time

import pytest
from hosts import wait_for

import logscope
from logscope.testing import follow_url, read_url


def said(log):
    lines = {}
    for record in map(log.record, log.ids):
        text = json.loads(record.text)["msg"] if record.text.startswith("{") else record.text.partition(" ")[2]
        lines.setdefault(record.source, []).append(text)
    return lines


def test_stdout_and_stderr_keep_their_order(daemon):
    run = daemon.container("web").start()
    for number in range(200):
        run.say(f"line {number}", stream=1 + number % 2)
    assert said(read_url("docker://")) == {"web": [f"line {number}" for number in range(200)]}
    assert {method for method, _ in daemon.requests} <= {"GET", "HEAD"}


@pytest.mark.parametrize(
    ("url", "names"),
    [
        ("docker://", ["blog-web-1", "lone", "shop-db-1", "shop-web-1", "shop-web-2"]),
        ("docker://lone", ["lone"]),
        ("docker://shop", ["shop-db-1", "shop-web-1", "shop-web-2"]),
        ("docker://web", ["blog-web-1", "shop-web-1", "shop-web-2"]),
        ("docker://web?project=blog", ["blog-web-1"]),
        ("docker://*-1,lone", ["blog-web-1", "lone", "shop-db-1", "shop-web-1"]),
    ],
)
def test_containers_are_chosen_by_name_service_or_project(daemon, url, names):
    for name in ("shop-web-1", "shop-web-2", "shop-db-1", "blog-web-1"):
        project, service, _ = name.split("-")
        daemon.container(name, service, project).start().say("hello")
    daemon.container("lone").start().say("hello")
    assert sorted(said(read_url(url))) == names


def test_compose_service_that_died_is_the_suspect(daemon):
    began = time.time() - 300
    web = daemon.container("shop-web-1", "web").start(at=began)
    for second in range(300):
        web.say(f"INFO served /items/{second}", at=began + second)
    api = daemon.container("shop-api-1", "api")
    api.start(at=began + 200).say("api 2.4", "the licence file is out of date", at=began + 200)
    api.exit(1, at=began + 200.1)
    top = logscope.scan("docker://shop").incidents[0]
    assert (top.severity, top.source, top.line, top.suspects[0].name) == ("high", "shop-api-1", 2, "api")


def test_exit_reasons_are_records(daemon):
    greedy, unborn = daemon.container("greedy"), daemon.container("unborn")
    greedy.start(), greedy.exit(137, "OOMKilled")
    unborn.error = "port is already allocated"
    assert said(read_url("docker://")) == {
        "greedy/events": ["greedy exited with code 137 (OOMKilled)"],
        "unborn/events": ["unborn exited with code 128 (port is already allocated)"],
    }


def test_since_is_passed_on(daemon):
    run = daemon.container("web").start()
    run.say("old", at=time.time() - 7200), run.say("new")
    assert said(read_url("docker://", since="1h")) == {"web": ["new"]}
    assert all("since=" in path for _, path in daemon.requests if "/logs" in path)


def test_one_failed_container_is_one_line(daemon, run):
    daemon.container("web").start().say("fine")
    mute = daemon.container("mute")
    mute.start()
    mute.failure = "configured logging driver does not support reading"
    result = run("parse", "docker://")
    assert (result.status, result.out.count("\n")) == (2, 1)
    assert result.err == f"logscope: Cannot read mute: Error response from daemon: {mute.failure}.\n"


@pytest.mark.parametrize("url", ["docker://--help", "docker://$(reboot)", "docker://?project=--all"])
def test_name_that_matches_nothing_is_one_line(daemon, run, url):
    daemon.container("web").start().say("fine")
    result = run("scan", url)
    assert (result.status, result.err.endswith(": no container matches.\n")) == (2, True)


def test_daemon_that_is_not_running_is_one_line(daemon, run, monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", "unix:///tmp/no-such-folder/socket")
    result = run("scan", "docker://")
    assert (result.status, result.err.count("\n"), "no-such-folder" in result.err) == (2, 1, True)


def test_tail_takes_new_containers_restarts_and_breaks(daemon):
    web = daemon.container("web")
    run = web.start()
    run.say("same", "same")
    with follow_url("docker://") as tail:

        def wait_for_lines(name, count):
            tail.wait_until(lambda: len(said(tail.log).get(name, [])) >= count)

        wait_for(lambda: daemon.listeners and any("follow=1" in path for _, path in daemon.requests))
        run.say("same", at=run.lines[0][0]), run.break_streams()
        wait_for_lines("web", 3)
        run.say("dying"), web.exit(137, "OOMKilled"), web.start().say("back")
        job = daemon.container("job")
        job.start().say("working")
        wait_for_lines("job", 1)
        job.exit(2), job.remove()
        wait_for_lines("web", 5), wait_for_lines("job/events", 1), wait_for_lines("web/events", 1)
        daemon.is_down = True
        web.runs[-1].break_streams(), web.runs[-1].say("unseen for a while")
        tail.read_for(1)
        daemon.is_down = False
        wait_for_lines("web", 6)
        tail.read_for(1)
        lines = said(tail.log)
    assert lines.pop("web/events")[0].startswith("web exited with code 137 (OOMKilled)")
    assert lines == {
        "web": ["same", "same", "same", "dying", "back", "unseen for a while"],
        "job": ["working"],
        "job/events": ["job exited with code 2"],
    }


@pytest.mark.parametrize("form", ['{{"level":"info","msg":"{}"}}', "2025-03-04 10:00:00 INFO {}", "INFO {}"])
def test_long_line_loses_the_stamps_that_docker_puts_before_each_part(daemon, form):
    message, run, now = "word " * 8000 + "end", daemon.container("web").start(), time.time()
    line = form.format(message) + "\n"
    for start in range(0, len(line), 16_384):
        run.say(line[start : start + 16_384], at=now, end="")
    log = read_url("docker://")
    assert log.messages(log.ids).to_list() == [message]


def test_tail_names_the_containers_past_its_limit_and_goes_on(daemon, monkeypatch):
    monkeypatch.setattr("logscope_remote.docker._MAX_FOLLOWED", 1)
    first = daemon.container("first").start()
    with follow_url("docker://") as tail:
        wait_for(lambda: any("follow=1" in path for _, path in daemon.requests))
        daemon.container("second").start()
        tail.wait_until(lambda: tail.log.notices)
        first.say("still here")
        tail.wait_until(lambda: tail.texts)
        assert tail.log.notices[0].text.startswith("Cannot read second: 1 containers are being followed")
