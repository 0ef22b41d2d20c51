"""Real nginx, Redis and PostgreSQL on loopback, each in a folder of its own, with ways to break them. Linux only."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from random import Random

from processes import Failed, background

LOOPBACK = "127.0.0.1"
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
NGINX_CONFIG = """
daemon off; master_process off; pid nginx.pid; error_log error.log warn;
events {{ worker_connections 32; }}
http {{
    log_format timed '$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent '
                     '"$http_referer" "$http_user_agent" $request_time';
    access_log access.log timed;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp; uwsgi_temp_path temp; scgi_temp_path temp;
    server {{ listen 127.0.0.1:{port}; location / {{ proxy_pass http://127.0.0.1:{upstream}; }} }}
}}
"""


def find(program: str) -> str | None:
    """Debian keeps nginx and PostgreSQL's server programs off an ordinary PATH."""
    folders = [os.environ.get("PATH", ""), "/usr/sbin", *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    return shutil.which(program, path=os.pathsep.join(folders))


def wait_until(ready: Callable[[], object], what: str, seconds: float = 60) -> None:
    deadline = time.monotonic() + seconds
    while not ready():
        if time.monotonic() > deadline:
            raise Failed(f"waited {seconds} s for {what}")
        time.sleep(0.005)


class Server:
    """Whatever it starts is stopped with `stack`. `work` is one piece of healthy traffic."""

    program: str
    logs: list[Path]

    def __init__(self, folder: Path, stack: ExitStack) -> None:
        self.folder, self.stack, self.rng = folder, stack, Random(0)
        self.port = self.reserve_port()
        self.start()

    def start(self) -> None:
        raise NotImplementedError

    def work(self) -> None:
        raise NotImplementedError

    def reserve_port(self) -> int:
        """It stays bound here, without listening, so that no stranger can take it when our server is down."""
        holder = self.stack.enter_context(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind((LOOPBACK, 0))
        return holder.getsockname()[1]

    def spawn(self, *command: object, **options) -> subprocess.Popen:
        return self.stack.enter_context(background(list(map(str, command)), cwd=self.folder, **QUIET | options))

    def wait_for_port(self, port: int) -> None:
        def listening() -> bool:
            with socket.socket() as probe:
                return probe.connect_ex((LOOPBACK, port)) == 0

        wait_until(listening, f"port {port}")

    def wait_for_text(self, log: Path, text: str) -> None:
        wait_until(lambda: log.exists() and text in log.read_text(), f"{text!r} in {log.name}")


class Nginx(Server):
    program = "nginx"
    pages = ("", "cart.html", "search.html", "about.html")

    def start(self) -> None:
        upstream_port = self.reserve_port()
        for page in self.pages:
            (self.folder / (page or "index.html")).write_text(page * 200)
        self.upstream = self.spawn(sys.executable, "-m", "http.server", "--bind", LOOPBACK, upstream_port)
        (self.folder / "nginx.conf").write_text(NGINX_CONFIG.format(port=self.port, upstream=upstream_port))
        self.spawn(find("nginx"), "-p", self.folder, "-c", "nginx.conf", "-e", "error.log")
        self.logs = [self.folder / "access.log", self.folder / "error.log"]
        self.wait_for_port(upstream_port)
        self.wait_for_port(self.port)

    def work(self) -> None:
        page = "favicon.ico" if self.rng.random() < 0.03 else self.rng.choice(self.pages)
        connection = HTTPConnection(LOOPBACK, self.port, timeout=5)
        with suppress(OSError, HTTPException):
            connection.request("GET", f"/{page}?visit={self.rng.randrange(10_000)}")
            connection.getresponse().read()
        connection.close()

    def kill_upstream(self) -> None:
        self.upstream.kill()

    def stall_upstream(self) -> None:
        self.upstream.send_signal(signal.SIGSTOP)
        threading.Timer(2.5, self.upstream.send_signal, [signal.SIGCONT]).start()

    def exhaust_connections(self) -> None:
        for _ in range(40):
            client = self.stack.enter_context(socket.create_connection((LOOPBACK, self.port)))
            with suppress(OSError):
                client.sendall(b"GET / HTTP/1.1\r\n")  # a request that never ends keeps its slot


class Redis(Server):
    """A master that saves every second, and a replica."""

    program = "redis-server"

    def start(self) -> None:
        self.logs = [self.folder / "master.log", self.folder / "replica.log"]
        self.data = self.folder / "data"
        self.data.mkdir()
        common = (find("redis-server"), "--bind", LOOPBACK, "--repl-diskless-sync-delay", 0, "--logfile")
        self.master = self.spawn(*common, self.logs[0], "--port", self.port, "--dir", self.data, "--save", 1, 1)
        self.wait_for_port(self.port)
        self.spawn(*common, self.logs[1], "--port", self.reserve_port(), "--replicaof", LOOPBACK, self.port)
        self.wait_for_text(self.logs[1], "Finished with success")

    def work(self) -> None:
        with suppress(OSError), socket.create_connection((LOOPBACK, self.port), timeout=5) as client:
            client.sendall(b"INCR visits:%d\r\n" % self.rng.randrange(1000))
            client.recv(1024)

    def kill_master(self) -> None:
        self.master.kill()

    def remove_data_folder(self) -> None:
        shutil.rmtree(self.data)


class Postgres(Server):
    program = "postgres"

    def start(self) -> None:
        account = {"user": "nobody"} if os.geteuid() == 0 else {}  # it refuses to run as root
        if account:
            shutil.chown(self.folder, **account)
        if self.spawn(find("initdb"), "-D", "data", "-U", "shop", "-A", "trust", "--no-sync", **account).wait():
            raise Failed("initdb failed")
        self.logs = [self.folder / "postgres.log"]
        settings = ("max_connections=8", "log_min_duration_statement=0", "unix_socket_directories=", "fsync=off")
        options = ["-D", "data", "-h", LOOPBACK, "-p", self.port, *(f"--{setting}" for setting in settings)]
        self.spawn(find("postgres"), *options, stderr=self.stack.enter_context(self.logs[0].open("ab")), **account)
        self.wait_for_text(self.logs[0], "ready to accept connections")
        self.client = self.connect()
        self.send(self.client, "CREATE TABLE orders (id serial PRIMARY KEY, total int);")

    def connect(self) -> subprocess.Popen:
        address = ("-h", LOOPBACK, "-p", self.port, "-U", "shop", "postgres")
        return self.spawn(find("psql"), "-X", *address, stdin=subprocess.PIPE, bufsize=0)

    def send(self, client: subprocess.Popen, command: str) -> None:
        with suppress(BrokenPipeError):
            client.stdin.write(f"{command}\n".encode())

    def work(self) -> None:
        forms = ("INSERT INTO orders (total) VALUES ({});", "SELECT total FROM orders WHERE id = {};")
        self.send(self.client, self.rng.choice(forms).format(self.rng.randrange(1, 500)))

    def exhaust_connections(self) -> None:
        for _ in range(10):
            self.connect()

    def run_slow_query(self) -> None:
        """A query that is usually quick waits behind another client's lock."""
        self.send(self.connect(), "BEGIN;\nLOCK orders;\n\\! sleep 2.5\nCOMMIT;")

    def kill_backend(self) -> None:
        record = self.folder / "backend.pid"
        self.send(self.client, f"SELECT pg_backend_pid() \\g (format=unaligned tuples_only) {record}")
        self.wait_for_text(record, "\n")
        os.kill(int(record.read_text()), signal.SIGKILL)
