"""Log text stays text, on every surface."""

from pathlib import Path

from rich.cells import cell_len

MARKUP = "bad path [/srv/in] [/ [bold]x [a=] \\["
WIDE = "注文を保存しました 🟢 took 9µs "


async def test_markup_is_shown_literally_everywhere(view, write):
    async with view(write("[red]a.log", f"1 WARN {MARKUP}", *["2 INFO other"] * 25)) as user:
        assert MARKUP in user.cursor and "[red]a.log" in user.lines[0] and "seen [/bold] once" in user.screen
        for key in "piC":
            await user.press(key)
            assert "[/ [bold]x" in user.screen
            await user.press("q")
        await user.press("t")
        assert "[/ [bold]x" in user.screen
        await user.press("q")
        await user.enter(f"a{MARKUP}")
        await user.enter(f"&{MARKUP}")
        assert MARKUP in user.lines[-1]
        await user.press("ctrl+r enter")
        assert f'& "{MARKUP}"' in user.screen and "1 shown" in user.screen
        await user.press("x")
        assert "[/ [bold]x" in "".join(user.lines[-2:])


async def test_no_control_character_reaches_the_screen(view, write):
    line = (
        "\x1b[2m2025-03-04T10:00:01Z\x1b[0m \x1b[31mERROR\x1b[0m disk full\x1b[K\x1b[2J\x1b]0;hi\x07 \x9b\u202e\tk=\x08"
    )
    async with view(write("a.log", line, '2 INFO {"msg":"x","\\u001b[2J":"\\u001b[2J\\ud800"}')) as user:
        assert "10:00:01 ERROR disk full" in user.cursor
        for keys in ("r", "r p", "J", "q t", "j", "q f", "G enter q", "m M"):
            await user.press(keys)
            assert all(line.isprintable() and "hi" not in line.split() for line in user.lines)


async def test_a_progress_bar_shows_its_last_state(view):
    Path("a.log").write_bytes(b"fetch 10%\rfetch 55%\rfetch 100%\n2025-03-04T10:00:02Z INFO ok\r\n")
    async with view("a.log") as user:
        assert "fetch 100%" in user.cursor and "55%" not in user.screen and "2 records" in user.lines[0]


async def test_wide_characters_follow_cell_widths(view, write):
    async with view(write("a.log", f"1 INFO {WIDE * 9}"), size=(81, 24)) as user:
        await user.enter("/took")
        for keys in ("h", "l", "l", "ctrl+w"):
            await user.press(keys)
            assert {cell_len(line) for line in user.lines} == {81}
            assert "took" in user.styled(lambda style: style.reverse)
            assert all(part.strip("…") in "took" for part in user.styled(lambda style: style.reverse))
        assert user.screen.count("注") == user.screen.count("🟢") == 9


async def test_a_huge_line_is_clipped_but_can_be_searched_and_saved(view, write):
    async with view(write("a.log", "1 INFO before", "2 INFO " + 'a "b [c ' * 650_000 + "needle", "3 INFO z")) as user:
        await user.enter("/needle")
        assert "10:00:02" in user.cursor and user.cursor.endswith("…")
        await user.press("ctrl+w G")
        assert "all)" in user.screen
        await user.press("k c")
        assert "Press s to save it" in user.screen
        await user.press("p q s enter")
        assert Path("logscope-excerpt.log").read_bytes() == Path("a.log").read_bytes()
