"""A stand-in for the Docker daemon on a Unix socket, for the real docker command."""

import json
import queue
import secrets
import struct
import threading
import time
from socketserver import ThreadingUnixStreamServer

from hosts.runtime import Handler, Run, stamp

_NEVER = "0001-01-01T00:00:00Z"


class Container:
    def __init__(self, daemon, name, labels):
        self.daemon, self.name, self.labels, self.id = daemon, name, labels, secrets.token_hex(32)
        self.runs, self.created, self.error, self.failure = [], time.time(), "", None

    def start(self, at=None):
        self.runs.append(run := Run(at))
        self.daemon.announce(self, "start")
        return run

    def exit(self, code, reason=None, at=None):
        run = self.runs[-1]
        run.end(code, reason, at)
        if reason:
            self.daemon.announce(self, "oom")
        self.daemon.announce(self, "die", exitCode=str(code))

    def remove(self):
        del self.daemon.containers[self.id]
        self.daemon.announce(self, "destroy")

    def described(self):
        run = self.runs[-1] if self.runs else None
        state = {
            "Status": "created" if not run else "exited" if run.ended else "running",
            "Running": bool(run and not run.ended),
            "OOMKilled": bool(run and run.reason),
            "ExitCode": (run.code or 0) if run else 128 * bool(self.error),
            "Error": self.error,
            "StartedAt": stamp(run.started) if run else _NEVER,
            "FinishedAt": stamp(run.ended) if run and run.ended else _NEVER,
        }
        config = {"Tty": False, "Labels": self.labels, "Env": ["DB_PASSWORD=never-read"]}
        names = {"Id": self.id, "Name": f"/{self.name}", "Created": stamp(self.created)}
        return names | {"State": state, "Config": config, "RestartCount": max(0, len(self.runs) - 1)}

    def batches(self, since, follow):
        for run in list(self.runs):
            yield from run.batches(since, follow)


class _Handler(Handler):
    def answer(self, parts, query):
        daemon, parts = self.server, parts[parts[0].startswith("v1.") :]
        if daemon.is_down:
            raise ConnectionError
        match parts:
            case ["_ping"]:
                self.reply(200, "OK", "text/plain", **{"Api-Version": "1.47"})
            case ["events"]:
                daemon.listeners.append(events := queue.SimpleQueue())
                self.stream(iter(events.get, None), "application/json")
            case ["containers", "json"]:
                wanted = [each.split("=") for each in json.loads(query.get("filters", "{}")).get("label", [])]
                found = [
                    each
                    for each in daemon.containers.copy().values()
                    if all(each.labels.get(k) == v for k, v in wanted)
                ]
                self.reply(200, [{"Id": each.id, "Names": [f"/{each.name}"]} for each in found])
            case ["containers", own_id, _] if own_id not in daemon.containers:
                self.reply(404, {"message": f"No such container: {own_id}"})
            case ["containers", own_id, "json"]:
                self.reply(200, daemon.containers[own_id].described())
            case ["containers", own_id, "logs"] if failure := daemon.containers[own_id].failure:
                self.reply(501, {"message": failure})
            case ["containers", own_id, "logs"]:
                batches = daemon.containers[own_id].batches(float(query.get("since", 0)), query.get("follow") == "1")
                self.stream_lines(batches, lambda stream, line: struct.pack(">BxxxI", stream, len(line)) + line)
            case _:
                self.reply(404, {"message": "page not found"})


class DockerDaemon(ThreadingUnixStreamServer):
    daemon_threads, block_on_close, request_queue_size = True, False, 128

    def __init__(self, path):
        super().__init__(path, _Handler)
        self.containers, self.listeners, self.requests, self.is_down = {}, [], [], False
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def container(self, name, service=None, project="shop"):
        labels = {"com.docker.compose.project": project, "com.docker.compose.service": service} if service else {}
        container = Container(self, name, labels)
        self.containers[container.id] = container
        return container

    def announce(self, container, action, **attributes):
        actor = {"ID": container.id, "Attributes": {"name": container.name, **attributes}}
        event = {"Type": "container", "Action": action, "Actor": actor, "timeNano": time.time_ns()}
        for listener in self.listeners:
            listener.put(json.dumps(event).encode() + b"\n")
