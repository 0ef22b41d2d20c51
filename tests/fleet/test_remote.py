import gzip
import json
import os

import boto3
import pytest
from moto.server import ThreadedMotoServer

from logscope.sources.names import without_secrets


@pytest.fixture
def put(monkeypatch):
    """Stores an object in the bucket `logs` of an S3 server on loopback."""
    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    for name in [name for name in os.environ if name.startswith("AWS_") or name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    environment = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
        "AWS_ACCESS_KEY_ID": "testing",
        "AWS_SECRET_ACCESS_KEY": "testing",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    client = boto3.Session().client("s3")
    client.create_bucket(Bucket="logs")
    yield lambda key, data: client.put_object(Bucket="logs", Key=key, Body=data)
    for item in client.list_objects_v2(Bucket="logs").get("Contents", []):
        client.delete_object(Bucket="logs", Key=item["Key"])
    server.stop()


def test_files_folders_and_wildcards_are_read(cli, put):
    put("web/app.log", b"new\n")
    put("web/app.log.1.gz", gzip.compress(b"old\n"))
    put("db/q.log", b"query\n")
    put("jobs/a.log", b"job\n")
    put("jobs/a.txt", b"not wanted\n")
    urls = [f"s3://logs/{path}" for path in ("web/", "db/q.log", "jobs/*.log", "gone.log")]

    result = cli("parse", *urls, "--format", "jsonl")

    records = {record["message"]: record["source"] for record in map(json.loads, result.stdout.splitlines())}
    assert records == {"old": "web/app.log.1.gz", "new": "web/app.log", "query": "q.log", "job": "a.log"}
    assert (result.returncode, result.stderr) == (
        2,
        "logscope: Cannot read s3://logs/gone.log: no such file or folder.\n",
    )


def test_fleet_in_a_bucket(cli, put, hosts):
    folder, faulty = hosts(5, 1)
    for path in folder.glob("*/*"):
        put(f"web/{path.relative_to(folder)}", path.read_bytes())
    result = cli("fleet", "s3://logs/web", "--format", "json", "--workers", 1)
    assert (result.returncode, result.stderr) == (0, "")
    members = json.loads(result.stdout)["members"]
    assert (len(members), members[0]["name"]) == (5, faulty[0])


def test_unknown_protocol_is_a_notice_without_the_password(cli):
    result = cli("scan", "nosuch://ann:swordfish@store/a.log?signature=abc")
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "nosuch://store/a.log:" in result.stderr
    assert "swordfish" not in result.stderr


def test_local_path_keeps_its_odd_characters():
    assert without_secrets("logs/a@b?.log") == "logs/a@b?.log"
