"""The real ssh and sshd, on the loopback address."""

import getpass
import gzip
import itertools
import json
import os
import random
import shutil
import sys
import tempfile

import pytest

import logscope
from logscope.api import LogscopeError
from logscope.testing import follow_url, read_url


def said(log):
    lines = {}
    for record in map(log.record, log.ids):
        lines.setdefault(record.source, []).append(record.text)
    return lines


@pytest.fixture
def logs(tmp_path):
    folder = tmp_path / "logs"
    for name in ("app.log", "app.log.1", "db.log", ".hidden", "nginx/access.log", "nginx/old/error.log"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"in {name}\n")
    (folder / "app.log.2.gz").write_bytes(gzip.compress(b"in app.log.2.gz\n"))
    return folder


@pytest.fixture
def no_sftp(monkeypatch):
    monkeypatch.setitem(sys.modules, "paramiko", None)


@pytest.mark.parametrize(
    ("path", "names"),
    [
        ("/app.log", ["app.log"]),
        ("/app.log*", ["app.log.2.gz", "app.log.1", "app.log"]),
        ("/*.log", ["app.log", "db.log"]),
        ("/*/*.log", ["nginx/access.log"]),
        ("/**/e*.log", ["nginx/old/error.log"]),
        ("/ng*", ["nginx/access.log", "nginx/old/error.log"]),
        ("", ["app.log.2.gz", "app.log.1", "app.log", "db.log", "nginx/access.log", "nginx/old/error.log"]),
    ],
)
def test_path_is_a_file_a_folder_or_a_pattern(sshd, logs, path, names):
    log = read_url(f"ssh://web-1{logs}{path}")
    assert (list(said(log).items()), log.notices) == ([(name, [f"in {name}"]) for name in names], [])


def test_result_is_that_of_the_local_files(sshd, run, tmp_path):
    run("demo", "-o", tmp_path / "shop", "--seed", "1")
    local, remote = (
        json.loads(run("scan", f"{host}{tmp_path}/shop/outage", "--format", "json").out)["incidents"]
        for host in ("", "ssh://web-1")
    )
    assert remote == local != []


def test_stamps_with_no_year_are_dated_by_the_remote_file(sshd, tmp_path):
    (tmp_path / "syslog").write_text("Mar  4 10:00:00 web-1 cron[1]: ran\n")
    os.utime(tmp_path / "syslog", (1_583_400_000, 1_583_400_000))
    assert read_url(f"ssh://web-1{tmp_path}/syslog").record(0).time.year == 2020


def test_one_failed_host_is_one_line_and_the_rest_are_read(sshd, logs):
    log = read_url(f"ssh://web-1,gone,{getpass.getuser()}@web-2:{sshd.port}{logs}/app.log")
    assert said(log) == {"web-1/app.log": ["in app.log"], "web-2/app.log": ["in app.log"]}
    [notice] = log.notices
    assert notice.text.startswith("Cannot read gone:") and notice.text.endswith("Connection refused.")


@pytest.mark.parametrize(
    "name",
    ["a b.log", "$(touch made)", "`touch made`", "'; touch made; '", '"; touch made; "', "-n", "a\\b", "é[1].log"],
)
def test_no_name_is_shell_text(sshd, tmp_path, name):
    (tmp_path / "odd").mkdir()
    (tmp_path / "odd" / name).write_text("plain\n")
    for path in (name, "*", ""):
        assert said(read_url(f"ssh://web-1{tmp_path}/odd/{path}")) == {name: ["plain"]}
    assert not os.path.exists(os.path.expanduser(f"~{getpass.getuser()}/made"))


@pytest.mark.parametrize("command", ["scan", "tail"])
@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("ssh://-oProxyCommand=false/var/log", "cannot name a server"),
        ("ssh://-F@web-1/var/log", "cannot name a server"),
        ("ssh://web-1;false/var/log", "cannot name a server"),
        ("ssh://web-1/a\nb", "holds a line break"),
        ("ssh://web-1", "names no path"),
        ("ssh://keyless/var/log", "cannot ask for a password"),
        ("ssh://stranger/var/log", "Connect once with ssh itself"),
    ],
)
def test_refusal_is_one_line(sshd, no_sftp, run, command, url, cause):
    result = run(command, url)
    assert (result.status, result.err.count("\n"), cause in result.err) == (2, 1, True)


def test_missing_path_is_one_line(sshd, run, tmp_path):
    result = run("scan", f"ssh://web-1{tmp_path}/absent.log")
    assert result.err == f"logscope: Cannot read web-1:{tmp_path}/absent.log: no such file or directory.\n"


def test_what_the_account_prints_at_login_is_no_part_of_a_log(start_sshd, logs):
    start_sshd('ForceCommand echo Welcome; echo Mind the gap >&2; eval "$SSH_ORIGINAL_COMMAND"')
    assert said(read_url(f"ssh://web-1{logs}/app.log")) == {"app.log": ["in app.log"]}


@pytest.mark.parametrize("shell", ["busybox sh", "tcsh", "fish", "zsh"])
def test_login_shell_need_not_be_bash(start_sshd, needs, logs, tmp_path, shell):
    needs(shell.split()[0])
    (tmp_path / "bin").mkdir()
    for tool in ("sh", "stat", "find", "head", "tail") * shell.startswith("busybox"):
        (tmp_path / "bin" / tool).symlink_to(shutil.which("busybox"))
    own = f"HOME={tmp_path} PATH={tmp_path}/bin:$PATH"
    start_sshd(f'ForceCommand {own} {shell} -c "$SSH_ORIGINAL_COMMAND"')
    assert said(read_url(f"ssh://web-1{logs}/*/a*")) == {"nginx/access.log": ["in nginx/access.log"]}


@pytest.mark.parametrize("setting", ["ForceCommand internal-sftp", "# a password is given"])
def test_url_that_only_fsspec_can_read_is_left_to_it(start_sshd, logs, monkeypatch, setting):
    import fsspec

    sshd = start_sshd(setting)
    key = {"key_filename": str(sshd.folder / "user"), "allow_agent": False, "look_for_keys": False}
    monkeypatch.setitem(fsspec.config.conf, "sftp", key)
    user = getpass.getuser() + ":unused" * setting.startswith("#")
    assert said(read_url(f"ssh://{user}@127.0.0.1:{sshd.port}{logs}/app.log")) == {"app.log": ["in app.log"]}


def test_changed_host_key_is_never_worked_around(start_sshd, logs):
    other, sshd = start_sshd(), start_sshd()
    (sshd.folder / "known_hosts").write_text(f"[127.0.0.1]:{sshd.port} {(other.folder / 'host.pub').read_text()}")
    with pytest.raises(LogscopeError, match="Host key verification failed"):
        logscope.read(f"ssh://127.0.0.1:{sshd.port}{logs}/app.log")


def test_fleet_compares_hosts(sshd, run, tmp_path):
    (tmp_path / "app.log").write_text("2025-03-04 10:00:00 INFO served\n" * 50)
    result = run("fleet", f"ssh://web-1,web-2,web-3{tmp_path}/app.log", "--format", "json")
    assert (result.status, result.err) == (0, "")
    assert sorted(each["name"].partition("/")[0] for each in json.loads(result.out)["members"]) == [
        "web-1",
        "web-2",
        "web-3",
    ]


class Rotating:
    """A log that is rotated as logrotate would."""

    def __init__(self, folder):
        self.folder, self.path, self.written = folder, folder / "app.log", []
        self._numbers = itertools.count()

    def write(self, count=3):
        lines = [f"2025-03-04 10:00:00 INFO order {next(self._numbers)} was paid" for _ in range(count)]
        self.written += lines
        with self.path.open("a") as file:
            file.write("".join(f"{line}\n" for line in lines))

    def rotate(self, way):
        for number in range(9, 0, -1):
            for old in self.folder.glob(f"app.log.{number}*"):
                old.rename(old.with_name(old.name.replace(f".{number}", f".{number + 1}")))
        first = self.folder / "app.log.1"
        if "copy" in way:
            shutil.copy(self.path, first)
            self.path.write_text("")
        else:
            self.path.rename(first)
        packed = self.folder / ("app.log.2" if "delay" in way else "app.log.1")
        if "gz" in way and packed.exists():
            packed.with_name(f"{packed.name}.gz").write_bytes(gzip.compress(packed.read_bytes()))
            packed.unlink()


@pytest.mark.parametrize("path", ["app.log", "*.log", "app.log*"])
@pytest.mark.parametrize("way", ["rename", "rename gz", "rename delay gz", "copy", "copy gz"])
def test_tail_loses_and_doubles_nothing_through_rotation(sshd, tmp_path, way, path):
    app, rng = Rotating(tmp_path), random.Random(way)
    app.write(), app.rotate(way), app.write(40)
    app.written = app.written[0 if path == "app.log*" else 3 :]
    with follow_url(f"ssh://web-1{tmp_path}/{path}") as tail:
        for _ in range(3):
            app.write(rng.choice([1, 40])), app.rotate(way), app.write(rng.choice([1, 40]))
            tail.read_for(rng.choice([0, 0.7]))
        tail.wait_until(lambda: len(tail.log) >= len(app.written))
        tail.read_for(1.2)
        assert (sorted(tail.texts), tail.log.notices) == (sorted(app.written), [])


def test_link_and_its_growing_target_are_one_log(sshd, tmp_path):
    app = Rotating(tmp_path)
    app.write()
    (tmp_path / "current.log").symlink_to("app.log")
    with follow_url(f"ssh://web-1{tmp_path}") as tail:
        for _ in range(300):
            app.write(), tail.read_for(0.001)
        tail.wait_until(lambda: len(tail.log) >= len(app.written))
        assert tail.texts == app.written


def test_tail_resumes_after_the_server_was_away(sshd, tmp_path):
    app = Rotating(tmp_path)
    with follow_url(f"ssh://web-1{app.path}") as tail:
        app.write()
        tail.wait_until(lambda: len(tail.log) == 3)
        sshd.stop()
        app.write(), app.rotate("rename gz"), app.write(), app.rotate("rename gz"), app.write()
        tail.wait_until(lambda: "Still trying" in tail.log.notices[-1].text)
        sshd.start()
        tail.wait_until(lambda: len(tail.log) >= len(app.written))
        tail.read_for(1.2)
        assert sorted(tail.texts) == sorted(app.written)
        assert tail.log.notices[-1].text.startswith("Reading web-1 again")


def test_tail_reads_a_restart_that_begins_with_the_same_banner(sshd, tmp_path):
    banner = [f"banner line {number} of the shop's own server" for number in range(40)]
    (tmp_path / "app.log").write_text("\n".join([*banner, "first run", ""]))
    with follow_url(f"ssh://web-1{tmp_path}/app.log") as tail:
        (tmp_path / "app.log").write_text("\n".join([*banner, "second", ""]))
        tail.wait_until(lambda: "second" in tail.texts)
        assert tail.texts == [*banner, "first run", *banner, "second"]


def test_connection_is_never_the_master_of_the_users_own_sessions(sshd, logs):
    with tempfile.TemporaryDirectory(dir="/tmp") as sockets:
        with (sshd.folder / "config").open("a") as config:
            config.write(f" ControlMaster auto\n ControlPath {sockets}/%h\n")
        with follow_url(f"ssh://web-1{logs}/app.log") as tail:
            tail.wait_until(lambda: tail.texts)
            assert os.listdir(sockets) == []
