import gzip
import io
import os
import tarfile
import threading

import pytest


def write_later(target, data):
    def write():
        with open(target, "wb") as file:
            file.write(data)

    threading.Thread(target=write, daemon=True).start()


@pytest.fixture
def pipe():
    out, into = os.pipe()
    yield out, into
    os.close(out)


@pytest.mark.parametrize("follow", [False, True])
@pytest.mark.parametrize("pack", [bytes, gzip.compress, lambda data: data.decode().encode("utf-16")])
@pytest.mark.parametrize("kind", ["stdin", "fifo", "substitution"])
def test_pipe_gives_what_the_file_would(reader, tmp_path, pipe, numbered, kind, pack, follow):
    out, into = pipe
    path = {"stdin": "-", "fifo": tmp_path / "fifo", "substitution": f"/dev/fd/{out}"}[kind]
    if kind == "fifo":
        os.close(into)
        os.mkfifo(into := path)
    write_later(into, pack(numbered(0, 9000)[:-1]))
    read = reader(path, follow=follow, stdin_fd=out).finish()
    assert (read.data, read.notices) == (numbered(0, 9000), [])
    assert read.text_is_kept


@pytest.mark.parametrize("follow", [False, True])
def test_bundle_on_a_pipe(reader, pipe, tmp_path, follow):
    (tmp_path / "a.log").write_text("a\n")
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        archive.add(tmp_path / "a.log", "a.log")
    write_later(pipe[1], buffer.getvalue())
    read = reader("-", follow=follow, stdin_fd=pipe[0]).finish()
    assert [(source.name, chunk.data) for source, chunk in read.chunks] == [("stdin/a.log", b"a\n")]


@pytest.mark.parametrize("blocking", [True, False])
def test_live_pipe_gives_lines_as_they_come(reader, pipe, blocking):
    out, into = pipe
    os.set_blocking(out, blocking)
    read = reader("-", follow=True, stdin_fd=out).drain()
    (source,) = read.sources
    os.write(into, b"a\nhal")
    read.until(lambda _: source.pending == b"hal")
    assert (read.lines, source.finished) == (["a"], False)
    os.write(into, b"f\n")
    os.close(into)
    assert read.finish().lines == ["a", "half"]


def test_fifo_with_no_writer_holds_nothing_up(reader, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    (tmp_path / "a.log").write_text("a\n")
    read = reader(tmp_path / "fifo", tmp_path / "a.log", follow=True).drain()
    assert read.lines == ["a"]
    write_later(tmp_path / "fifo", b"b\n")
    assert read.until(lambda _: len(read.lines) == 2).lines == ["a", "b"]
