from pathlib import Path

import pytest
from textual.command import CommandPalette

from logscope.tui.keys import KEYS


async def test_templates_add_up_and_sort(view, shop):
    async with view(*shop, size=(120, 30)) as user:
        await user.press("t")
        assert "6 templates in 600 records" in user.lines[0]
        assert "294" in user.cursor and "10:00:00" in user.cursor and "10:09:58" in user.cursor
        for expected in ("WARN", "checkout failed", "checkout failed"):
            await user.press("s")
            assert expected in user.cursor
        assert "most changed at 10:05:00" in user.lines[0]


async def test_templates_show_slot_values(view, write):
    lines = (f"{n} INFO copied {n} rows to shard {1 + (n % 4 == 0)}" for n in range(101))
    async with view(write("a.log", *lines)) as user:
        await user.press("t")
        assert "min 0  median 50  p95 95  max 100" in user.screen and "1 74%  2 26%" in user.screen


async def test_templates_hide_show_only_and_go(view, shop):
    async with view(*shop) as user:
        await user.press("t X q")
        assert "306 shown" in user.screen
        await user.press("t")
        assert "5 templates in 306 filtered records" in user.lines[0]
        await user.enter("/checkpoint")
        await user.press("o")
        assert "10:00:01" in user.cursor
        await user.press("t enter")
        assert "199 shown" in user.screen


async def test_detail_shows_fields_the_trace_and_how_usual_it_is(view, shop):
    async with view(*shop) as user:
        await user.press("e enter")
        for expected in ("api.log:152", "5 times, 1 in 120", "status         503", "Cart.java:41"):
            assert expected in user.screen
        while "status         503" not in user.cursor:
            await user.press("j")
        await user.press("c")
        assert user.app.clipboard == "503"
        await user.press("&")
        assert "5 shown" in user.screen
        await user.press("p J")
        assert "api.log:156" in user.screen
        await user.press("* q")
        assert "2 shown" in user.screen


async def test_detail_shows_pretty_json(view, write):
    async with view(write("a.log", '{"msg":"paid","cart":{"items":[1,2]}}')) as user:
        await user.press("p")
        assert '     "items": [' in user.screen


async def test_compare_sets_a_selection_against_the_rest(view, shop):
    async with view(*shop) as user:
        await user.press("j v " + "j " * 12 + "C")
        assert "13 against 587 records" in user.lines[0]
        assert "new" in user.cursor and "checkout failed" in user.cursor
        await user.press("enter")
        assert "10:05:02" in user.cursor


async def test_compare_uses_the_baseline(view, shop, write):
    good = write("good.log", *(f"{n} INFO backup verified" for n in range(600)))
    async with view(*shop, baseline=(good,)) as user:
        await user.press("g v G C")
        assert "against the baseline" in user.lines[0] and "backup verified" in user.screen
        await user.press("r")
        assert "no rest to compare" in user.screen


async def test_help_and_the_manual_list_every_key(view, shop):
    manual = (Path(__file__).parents[2] / "docs" / "keys.md").read_text()
    async with view(*shop, size=(200, 50)) as user:
        await user.press("?")
        for key in KEYS:
            assert key.meaning in user.screen and key.meaning in manual


async def test_the_palette_runs_commands(view, shop):
    async with view(*shop) as user:
        await user.press("ctrl+p")
        await user.until(lambda: isinstance(user.app.screen, CommandPalette) and user.app.focused)
        user.app.focused.value = "Raw lines"
        options = user.app.screen.query_one("CommandList")
        await user.until(lambda: options.option_count == 1 and options.highlighted == 0)
        await user.pilot.press("enter")
        await user.sees("2025-03-04T10:05:00Z")


async def test_themes_switch(view, shop):
    async with view(*shop, theme="light") as user:
        assert user.styled(lambda style: style.bgcolor.name == "#fcfbf8")
        await user.press("D")
        await user.until(lambda: not user.styled(lambda style: style.bgcolor.name == "#fcfbf8"))


async def test_notices_are_counted_and_listed(view, shop):
    async with view(*shop, "missing.log") as user:
        assert "1 notice" in user.lines[0]
        await user.press("!")
        assert "missing.log" in user.screen


async def test_fields_are_listed_with_examples(view, shop):
    async with view(*shop) as user:
        await user.press("f")
        assert any(line.split()[-3:] == ["status", "200", "503"] for line in user.lines)


async def test_an_empty_page_says_why(view, write):
    async with view(write("a.log", "1 INFO fine")) as user:
        for key, words in (("M", "m marks a record"), ("!", "nothing to report"), ("f", "No JSON keys")):
            await user.press(key)
            assert words in user.screen
            await user.press("q")


async def test_counts_hold_across_batches(view, write):
    lines = (f"{n // 100} INFO {'rare thing' if n % 1000 == 7 else 'usual tick'} {n % 5}" for n in range(70_000))
    async with view(write("a.log", *lines)) as user:
        await user.enter("&!rare")
        await user.enter("/tick 4")
        await user.press("N f2")  # any key clears the message that covers the count
        assert "69,930 shown" in user.screen and "14,000 of 14,000" in user.screen
        await user.press("p")
        await user.sees("69,930 times")
        await user.press("q t")
        await user.sees("1 template in 69,930 filtered records")


@pytest.mark.parametrize(
    ("line", "names"),
    [
        ('10.0.0.1 - - [04/Mar/2025:10:00:00 +0000] "GET /a/{n} HTTP/1.1" 200 5', ["path", "HTTP version", "status"]),
        ("INFO order {n} took {n} ms and sent {n} KB", ["order", "duration (ms)", "size (KB)"]),
        ("INFO copied {n} rows to 10.0.0.{n}, retries={n}", ["rows", "address", "retries"]),
    ],
)
async def test_slots_are_labelled_by_what_they_hold(view, write, line, names):
    async with view(write("a.log", *(line.format(n=n) for n in range(1, 30)))) as user:
        await user.press("t")
        await user.sees(names[-1] + " ")
        assert [each[:17].strip() for each in user.lines if each[:17].strip() in names] == names


async def test_compare_refuses_a_reference_of_two_records(view, write):
    async with view(write("a.log", *(f"{n} INFO served page" for n in range(40)))) as user:
        await user.press("g j j v G C")
        await user.sees("has only 2 records")


async def test_compare_says_how_the_usual_count_is_scaled(view, write):
    lines = [f"{n} INFO {'cache miss' if n % 20 == 0 or n >= 300 else 'served page'}" for n in range(340)]
    async with view(write("a.log", *lines)) as user:
        await user.enter(":301")
        await user.press("v G C")
        await user.sees("15 before, scaled by")
