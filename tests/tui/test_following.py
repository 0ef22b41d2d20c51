import os
import threading
from pathlib import Path

from logscope.store.loading.loader import Loader


async def test_sticks_to_the_end_pauses_and_resumes(view, write):
    async with view(write("a.log", *(f"{n} INFO tick {n}" for n in range(100))), tail=True) as user:
        write("a.log", "100 INFO tick 100")
        await user.sees("tick 100")
        assert "following" in user.lines[0]
        await user.press("k")
        write("a.log", "101 INFO tick 101", "102 INFO tick 102")
        await user.sees("paused, 2 new")
        assert "tick 99" in user.cursor
        await user.press("F")
        assert "tick 102" in user.cursor and "following" in user.lines[0]


async def test_a_new_incident_is_announced_and_flagged(view, write):
    async with view(write("a.log", "1 INFO fine"), tail=True) as user:
        write("a.log", "2 ERROR pool exhausted")
        await user.sees("New high incident: the connection pool ran out")
        assert user.cursor.startswith("›1")


async def test_a_young_tail_shows_that_it_is_learning(view, write):
    async with view(write("a.log", "1 INFO fine"), tail=True) as user:
        await user.sees("still learning what is routine")
        write("a.log", *(f"{n} INFO fine" for n in range(2, 300)))
        await user.until(lambda: "learning" not in user.screen)


async def test_recovery_is_announced(view, write):
    async with view(write("a.log", "1 INFO fine"), tail=True) as user:
        write("a.log", "2 ERROR pool exhausted")
        await user.sees("New high incident")
        write("a.log", "60 INFO fine again")
        await user.sees("Incident recovered")


async def test_filters_and_search_keep_up(view, write):
    async with view(write("a.log", "1 ERROR first"), tail=True, filter=("level>=error",)) as user:
        await user.enter("/first|third")
        write("a.log", "2 INFO second", "3 ERROR third")
        await user.sees("2 shown, 1 hidden")
        await user.sees("1 of 2")


async def test_a_half_written_line_and_a_growing_trace_show(view, write):
    async with view(write("a.log", "1 ERROR broke"), tail=True) as user:
        write("a.log", "x.Boom: no", "\tat x.A.b(A.java:1)")
        await user.sees("▸ 2 lines")
        with open("a.log", "a") as file:
            file.write("2025-03-04T10:00:02Z INFO first ha")
        await user.sees("first ha…")
        write("a.log", "lf")
        await user.sees("INFO  first half")


async def test_rotation_is_shown(view, write):
    async with view(write("a.log", "1 INFO old"), tail=True) as user:
        os.rename("a.log", "a.log.1")
        write("a.log", "2 INFO fresh")
        await user.sees("↻ new file")
        await user.sees("1 notice")
        assert "INFO  old" in user.screen


async def test_waiting_for_a_file_ends_when_it_appears(view, write):
    async with view("late.log", tail=True) as user:
        await user.sees("does not exist yet")
        write("late.log", "1 INFO here at last")
        await user.sees("here at last")
        assert "does not exist" not in user.screen
        await user.press("!")
        assert "does not exist" not in user.screen


async def test_a_pipe_that_ends_says_so_and_lands_on_the_incident(view, shop):
    reading, writing = os.pipe()
    os.write(writing, Path("api.log").read_bytes())
    async with view("-", live=True, stdin_fd=reading) as user:
        await user.sees("10:09:58")
        os.close(writing)
        await user.sees("end of input")
        assert "pool exhausted" in user.cursor
    os.close(reading)


async def test_what_ages_out_is_counted(view, write):
    async with view(write("a.log", "1 ERROR pool exhausted"), tail=True, spool_mb=1) as user:
        await user.press("g m")
        for _ in range(40):
            write("a.log", *["2 INFO " + "padding " * 100] * 500)
        write("a.log", "3 INFO the last")
        await user.sees("aged out")
        await user.press("F")
        await user.sees("the last")
        await user.press("]")
        assert "has aged out" in user.screen
        await user.press("i")
        assert "ERROR pool exhausted" in user.screen


async def test_a_failure_in_a_backlog_larger_than_the_spool_is_found(view, write):
    write("a.log", "1 ERROR pool exhausted", *["2 INFO " + "padding " * 100] * 20_000)
    async with view("a.log", tail=True, spool_mb=1) as user:
        assert "aged out" in user.lines[0] and "the connection pool ran out" in user.screen


async def test_the_end_of_a_big_file_shows_while_history_loads(view, write, monkeypatch):
    write("a.log", *(f"{n} INFO {'padding ' * 120}" for n in range(9000)), "9001 INFO second last", "9002 INFO last")
    shown, step = threading.Event(), Loader.step

    def held_back(loader):
        if threading.current_thread() is not threading.main_thread():
            shown.wait(60)
        return step(loader)

    monkeypatch.setattr(Loader, "step", held_back)
    async with view("a.log", tail=True, wait=False) as user:
        await user.sees("loading history")
        await user.press("k")
        assert "second last" in user.cursor
        shown.set()
        await user.sees("9,002 records")
        assert "second last" in user.cursor


async def test_detectors_that_offer_no_scores_get_no_track(view, write):
    async with view(write("a.log", *(f"{n} INFO tick {n}" for n in range(100))), detector=("values",)) as user:
        assert user.app.state.snapshot.report and user.app.state.snapshot.scores == ()
