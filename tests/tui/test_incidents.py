import threading

from logscope import follow
from logscope.testing import Clock


async def test_opens_on_the_top_incident_and_steps_by_rank(view, shop):
    async with view(*shop) as user:
        assert user.cursor.startswith("›1") and "pool exhausted" in user.cursor
        assert "waiting 12 times a minute, usually 0.5" in user.screen
        await user.press("]")
        assert "disk nearly full" in user.cursor and "91% used" in user.screen
        await user.press("[ G .")
        assert "pool exhausted" in user.cursor
        await user.press("g }")
        assert "pool exhausted" in user.cursor and "1 of 2: " in user.screen
        await user.press("I")
        assert "Incident 1" not in user.screen


async def test_the_view_never_jumps_once_the_user_has_moved(view, shop, monkeypatch):
    moved, investigate = threading.Event(), follow.investigate
    monkeypatch.setattr(follow, "investigate", lambda *arguments: moved.wait(60) and investigate(*arguments))
    async with view(*shop, wait=False) as user:
        await user.sees("analysing")
        await user.press("j")
        moved.set()
        await user.sees("Press ] for the top incident")
        assert "10:00:01" in user.cursor
        await user.press("]")
        assert "pool exhausted" in user.cursor


async def test_going_to_an_incident_lifts_filters_that_hide_it(view, shop):
    async with view(*shop) as user:
        await user.enter("&source=api")
        await user.press("]")
        assert "disk nearly full" in user.cursor and "Filters are off" in user.screen


async def test_the_incident_page_shows_evidence_and_goes_there(view, shop):
    async with view(*shop) as user:
        await user.press("i j")
        assert "db.log:51" in user.screen and "WARN disk nearly full" in user.screen
        await user.press("enter")
        assert "disk nearly full" in user.cursor


async def test_expected_is_kept_and_can_be_undone(view, shop):
    async with view(*shop) as user:
        await user.press("x")
        await user.sees("Incident 1 of 1")
    async with view(*shop) as user:
        assert "disk nearly full" in user.cursor
        await user.enter("/pool exh")
        await user.press("x")
        await user.sees("of 2")


async def test_a_healthy_log_says_so(view, write):
    async with view(write("a.log", "1 INFO fine")) as user:
        assert "Nothing looks wrong" in user.screen


async def test_the_timeline_marks_incidents_and_a_click_goes_there(view, shop):
    async with view(*shop) as user:
        axis = user.lines[3]
        assert axis.index("2") < axis.index("1") and user.lines[4][axis.index("1")] in "▲▔"
        await user.pilot.click(offset=(axis.index("2"), 2))
        await user.settle()
        assert "10:01:3" in user.cursor
        await user.press("> > <")
        assert "10:01:4" in user.cursor


async def test_dragging_selects_a_range_and_zoom_fills_the_timeline_with_it(view, shop):
    async with view(*shop) as user:
        await user.pilot.mouse_down(offset=(1, 2))
        await user.pilot.mouse_up(offset=(44, 2))
        await user.settle()
        assert "300 selected  10:00:00–10:04:59" in user.screen
        await user.press("z")
        assert "zoomed" in user.screen and "1" not in user.lines[3] and "10:04" in user.lines[4]
        await user.press("Z")
        assert "1" in user.lines[3]


async def test_the_timeline_goes_by_line_without_times(view, write):
    async with view(write("build.log", *["compiling"] * 900, "pool exhausted", *["linking"] * 99)) as user:
        assert "200" in user.lines[4] and "600" in user.lines[4]
        assert user.lines[3].index("1") == 80


async def test_a_models_score_runs_along_the_timeline(view, shop):
    async with view(*shop, detector=("planted", "scorer")) as user:
        assert user.lines[3].split() == ["▁", "█", "scorer"]


async def test_the_mouse_points_scrolls_and_chooses(view, shop):
    async with view(*shop) as user:
        y = next(y for y, line in enumerate(user.lines) if "the disk is filling" in line)
        await user.pilot.click(offset=(20, y))
        assert "disk nearly full" in user.cursor
        first = user.lines[6]
        await user.pilot.click(offset=(20, 6))
        assert user.cursor[1:] == first[1:]


async def test_a_big_file_goes_from_its_preview_to_the_top_incident(view, write):
    write("a.log", *(f"{n} INFO {'padding ' * 120}" for n in range(9000)), "9001 ERROR pool exhausted")
    async with view("a.log") as user:
        assert "9,001 records" in user.lines[0] and "pool exhausted" in user.cursor


async def test_the_line_to_read_first_shows_its_end_in_a_narrow_terminal(view, write):
    path = "/srv/shop" + "/deeply/nested" * 8
    lines = (f"1 ERROR {path}/Pool.java: pool exhausted for good", f"2 INFO {path}/Cart.java: not the point")
    async with view(write("a.log", *lines), size=(80, 24)) as user:
        assert "for good" in user.screen and "not the point" not in user.screen
        await user.enter("alook here")
        assert "✎ look here" in user.screen


async def test_the_panel_wraps_a_long_cause_and_names_no_detector(view, write):
    cause = f"cannot start worker 7: {'while loading the next part of the index: ' * 4}No space left on device"
    clock = Clock()
    lines = [*clock.lines("INFO served {n}", times=400), *clock.lines(f"FATAL {cause}")]
    async with view(write("a.log", *lines), size=(80, 24), detector=("severity",)) as user:
        panel = " ".join(user.screen.partition("─ Incident")[2].split())
        assert f"cause {cause}" in panel
        assert "severity" not in panel
        await user.press("i")
        assert "severity" in user.screen


def outage(write):
    clock = Clock()
    lines = clock.lines("INFO served {n}", times=400)
    for _ in range(12):
        for what in ("ledger is locked by process 3671, which is still waiting", "hold failed", "order was lost"):
            lines += clock.lines(f"ERROR {what}")
        lines += [*clock.lines("ERROR mail was not sent"), *clock.lines("ERROR receipt was not printed")]
    return write("a.log", *lines)


async def test_stepping_visits_only_the_lines_that_the_panel_lists(view, write):
    async with view(outage(write), size=(80, 24), detector=("severity", "new", "services")) as user:
        panel, visited = user.screen.partition("─ Incident")[2], []
        await user.press("g }")
        while "no later finding" not in user.screen:
            visited.append(user.cursor.partition("ERROR ")[2][:15].strip())
            await user.press("}")
        assert 1 < len(visited) < 5 and all(each in panel for each in visited)


async def test_a_narrow_list_keeps_the_cause_whole_and_draws_no_bar_for_never(view, write):
    async with view(outage(write), size=(80, 24), detector=("severity", "new", "services")) as user:
        await user.press("i J J J")
        assert "process 3671, which is still waiting" in user.lines[1]
        assert "Reasons, by detector" in user.screen and "usual seen" not in user.screen


async def test_keys_typed_while_it_opens_act_on_the_whole_log(view, shop, monkeypatch):
    for name in ("_EARLY_SECONDS", "_LONGEST_HOLD_SECONDS"):
        monkeypatch.setattr(f"logscope.tui.app.{name}", 60)  # however loaded the machine is
    typed, investigate = threading.Event(), follow.investigate
    monkeypatch.setattr(follow, "investigate", lambda *arguments: typed.wait(60) and investigate(*arguments))
    async with view(*shop, wait=False) as user:
        user._send(["]"])
        await user.until(lambda: user.app.typed_ahead)
        typed.set()
        await user.opened()
        assert "disk nearly full" in user.cursor
