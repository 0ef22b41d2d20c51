"""The logs: samples from the recordings of the lab, which the miner was tuned on, and held-out ones in `logs/`."""

import lzma
import random
import re
from collections import defaultdict
from pathlib import Path

from benchmarks.lab import recording

RECORDS = 2000
RECORDINGS = Path(recording.__file__).with_name("recordings")
# Each program's services. memcached is left out: it wrote 12 lines.
SERVICES = {
    "apache": "httpd",
    "bullmq": "ticket-printer",
    "caddy": "edge",
    "celery": "invoicer",
    "django": "storefront",
    "etcd": "etcd-0 etcd-1 etcd-2",
    "express": "booking-api",
    "fastapi": "inventory",
    "fastify": "seating",
    "gin": "dispatch",
    "haproxy": "haproxy",
    "jetty": "ledger",
    "logrus": "receipts",
    "mariadb": "mariadb",
    "mongodb": "mongo",
    "nats": "nats",
    "nginx": "nginx",
    "php-fpm": "cms",
    "pm2": "pm2",
    "postgresql": "postgres accounts-db",
    "rabbitmq": "rabbitmq",
    "redis": "redis queue jobs",
    "sidekiq": "moderation",
    "sinatra": "discussion",
    "slf4j": "notifier",
    "supervisord": "supervisord",
    "tomcat": "payments",
    "traefik": "gateway",
    "zap": "pricing",
}
# How each record begins, in the held-out logs that have records of several lines.
_RECORD_STARTS = {
    "apscheduler": r"\d{4}-",
    "huey": r"\[\d{4}-",
    "luigi": "[A-Z]+: ",
    "rclone": r"\d{4}/",
    "snakemake": r"(?! |(?:local)?rule |Finished job)",
}
# The lab takes these lines for records, but they belong to the line above.
_POSTGRESQL_PART = re.compile(r" (?:DETAIL|HINT|STATEMENT|CONTEXT):  ")
_JAVA_HEADER = re.compile(r"\w{3} \d\d, \d{4} .*")  # java.util.logging writes the message on a second line


def held_out() -> dict[str, list[list[str]]]:
    """For each program, the lines of each record."""
    logs: dict[str, list[list[str]]] = defaultdict(list)
    for path in sorted(Path(__file__).with_name("logs").glob("*.log.xz")):
        program = path.name.removesuffix(".log.xz")
        for line in lzma.decompress(path.read_bytes()).decode().splitlines():
            if re.match(_RECORD_STARTS.get(program, ""), line):
                logs[program].append([])
            logs[program][-1].append(line)
    return logs


def tuning() -> dict[str, list[list[str]]]:
    """For each program, the lines of up to `RECORDS` records, drawn at random and kept in order."""
    program_of = {service: program for program, services in SERVICES.items() for service in services.split()}
    logs: dict[str, list[list[str]]] = defaultdict(list)
    for path in sorted(RECORDINGS.glob("*.tsv.xz")):
        for record in recording.read(path).records:
            if record.source in program_of and record.lines[0].strip():
                log = logs[program_of[record.source]]
                if _POSTGRESQL_PART.search(record.lines[0]) or (log and _JAVA_HEADER.fullmatch(log[-1][-1])):
                    log[-1] += record.lines
                else:
                    log.append(record.lines)
    return {
        program: [log[n] for n in sorted(random.Random(program).sample(range(len(log)), min(RECORDS, len(log))))]
        for program, log in sorted(logs.items())
    }
