"""Going back to where the viewer was left, and the filters and highlights that config.toml names."""

import json
import os
import shutil
import tomllib
from pathlib import Path

import pytest

from logscope.config import load_settings
from logscope.errors import LogscopeError

SMALL = {"size": (80, 24)}
CONFIG = """# mine
version = 1

[filters]  # for the shop
failing = 'level>=error'
slow = ['source=api', 'took>70ms']

[highlights]
ids = 'r-30\\d'
pool = { pattern = '"pool exhausted"', colour = 'green' }
"""


@pytest.fixture
def config():
    path = Path("config/logscope/config.toml")
    path.parent.mkdir(parents=True)
    path.write_text(CONFIG)
    return path


def configured():
    settings = load_settings()
    return {"filters": settings.filters, "highlights": settings.highlights, **SMALL}


def views():
    return list(Path("data/logscope/views").glob("*.json"))


def shown(user):
    state = user.app.state
    return state.log.texts(state.visible.at(slice(None))).to_list()


async def test_the_place_filters_and_columns_are_offered_and_not_forced(view, shop):
    async with view(*shop, **SMALL) as user:
        await user.enter("&source=api")
        await user.enter("&took>60ms")
        await user.enter(":10:08:00")
        await user.press("f enter q")
        left = user.cursor, shown(user), user.app.state.display.columns
    async with view(*shop, **SMALL) as user:
        assert "pool exhausted" in user.cursor
        assert "Press , to go back to where you left: 10:08:00, 2 filters, 1 column." in user.screen
        await user.press("?")
        await user.press("q")
        assert user.lines[-1].startswith(" , resume")
    async with view(*shop, **SMALL) as user:  # a visit in which nothing was done has erased nothing
        await user.press(",")
        assert (user.cursor, shown(user), user.app.state.display.columns) == left
        assert ", resume" not in user.screen


async def test_nothing_is_offered_for_other_logs_or_a_first_visit(view, shop, write):
    async with view(*shop, **SMALL) as user:
        await user.press(",")
        assert "no earlier place" in user.screen
    assert not views()
    async with view(*shop, **SMALL) as user:
        await user.press("G")
    os.mkdir("elsewhere")
    async with view(write("elsewhere/api.log", "0 INFO up"), **SMALL) as user:
        assert "where you left" not in user.screen
    async with view(*shop, write("new.log", "5 INFO up"), **SMALL) as user:
        assert "where you left: 10:09:59" in user.screen


async def test_the_place_and_a_hidden_template_are_found_after_rotation(view, write):
    write("app.log", *(f"{n} INFO " + ("cache warmed up" if n % 2 else f"sent mail {n}") for n in range(100, 140)))
    async with view("app.log", **SMALL) as user:
        await user.press("g j X j j j")
        left = user.cursor
    shutil.move("app.log", "app.log.1")
    write("app.log.2", "0 INFO an older kind of line", "1 WARN which takes the first template ids")
    write("app.log", "200 INFO cache warmed up", "201 INFO sent mail 201")
    async with view("app.log.2", "app.log.1", "app.log", **SMALL) as user:
        await user.press(",")
        assert user.cursor == left and len(shown(user)) == 23 and not any("cache" in each for each in shown(user))


async def test_it_says_so_when_the_line_is_gone(view, write):
    write("app.log", *(f"{n} INFO step {n}" for n in range(40)))
    async with view("app.log", **SMALL) as user:
        await user.enter(":21")
    os.remove("app.log")
    write("app.log", *(f"{n} INFO step {n}" for n in range(10, 40)))
    async with view("app.log", **SMALL) as user:
        await user.press(",")
        assert "step 20" in user.cursor and "this is the nearest" in user.screen


@pytest.mark.parametrize("keys", ["*", "S", "=", "enter j j j j j j &"])
async def test_a_filter_that_a_key_made_keeps_the_same_records(view, write, keys):
    lines = [
        {"time": f"2025-03-04T10:00:{n:02}Z", "msg": "paid", "order_id": f"ord-7{n % 12}", "by": "a or b"}
        for n in range(40)
    ]
    paths = write("a.log", *map(json.dumps, lines)), write("b and c.log", "0 INFO saw ord-71", "1 INFO saw ord-711")
    async with view(*paths, **SMALL) as user:
        await user.enter(":a.log:2")
        await user.press(keys)
        left = shown(user)
        assert user.app.state.filters
    async with view(*paths, **SMALL) as user:
        await user.press(",")
        assert shown(user) == left and len(user.app.state.filters) == 1


async def test_a_secret_that_a_key_took_from_the_log_is_not_stored(view, write):
    write("app.log", *(f"{n} INFO login api_key=k9x2mq7rt4zz{n % 3}" for n in range(30)))
    async with view("app.log", **SMALL) as user:
        await user.press("g enter")
        while "api_key " not in user.cursor:
            await user.press("j")
        await user.press("*")
        assert len(shown(user)) == 10
    (path,) = views()
    assert "k9x2" not in path.read_text() and json.loads(path.read_text())["version"] == 1
    async with view("app.log", **SMALL) as user:
        await user.press(",")
        assert "1 filter could not be kept" in user.screen


async def test_of_two_viewers_the_last_to_change_its_view_wins(view, shop):
    async with view(*shop, **SMALL), view(*shop, **SMALL) as inner:
        await inner.press("G")
    async with view(*shop, **SMALL) as user:
        assert "where you left: 10:09:59" in user.screen


async def test_the_view_is_saved_before_the_viewer_ends(view, shop, monkeypatch):
    monkeypatch.setattr("logscope.tui.app.SAVE_SECONDS", 0.05)
    async with view(*shop, **SMALL) as user:
        await user.press("G")
        await user.until(views)


@pytest.mark.parametrize(("text", "is_replaced"), [('{"version": 2}', False), ("{", True)])
async def test_a_damaged_view_is_replaced_and_a_newer_one_is_kept(view, shop, text, is_replaced):
    async with view(*shop, **SMALL) as user:
        await user.press("G")
    views()[0].write_text(text)
    async with view(*shop, **SMALL) as user:
        assert "Cannot read where you left" in user.screen
        await user.press("g")
    assert (views()[0].read_text() != text) == is_replaced


async def test_a_named_filter_is_switched_on_and_off(view, shop, config, run):
    async with view(*shop, **configured()) as user:
        await user.press("H j enter")
        assert "& source=api & took>70ms" in user.screen and len(shown(user)) == 32
        await user.press("H j")
        assert "●" in user.cursor
        await user.press("enter")
        assert len(shown(user)) == 600
    assert len(run("parse", *shop, "--filter", "@slow").out.splitlines()) == 32


async def test_highlights_colour_the_log_until_switched_off(view, shop, config):
    async with view(*shop, **configured()) as user:

        def lit():
            usual = {each.bgcolor for each in (user.app.palette.page, user.app.palette.cursor, user.app.palette.bar)}
            return "".join(user.styled(lambda style: style.bold and style.bgcolor not in usual))

        assert "pool exhausted" in lit() and "r-302" in lit()
        await user.press("H G enter q")
        assert "pool exhausted" not in lit() and "r-302" in lit()


@pytest.mark.parametrize("has_file", [True, False])
async def test_the_viewer_adds_to_the_file_and_keeps_the_rest(view, shop, config, has_file):
    if not has_file:
        shutil.rmtree("config")
    async with view(*shop, **configured()) as user:
        await user.enter("&can't|\\d+ ms")
        await user.press("H")
        await user.enter("&my own")
        await user.enter("/took=7\\d")
        await user.enter("lag")
        assert "my own" in user.screen and "Kept lag" in user.screen
        await user.enter("&my own")
        assert "already" in user.screen
    settings = load_settings()
    assert settings.filters["my own"] == ("can't|\\d+ ms",) and settings.highlights["lag"].pattern == "took=7\\d"
    kept = [line for line in config.read_text().splitlines(keepends=True) if not line.startswith(("'my own'", "lag"))]
    assert "".join(kept) == CONFIG if has_file else tomllib.loads(config.read_text())["version"] == 1


async def test_what_would_not_hold_elsewhere_is_not_added(view, shop, config):
    config.write_text(text := "filters = { failing = 'level>=error' }\n")
    async with view(*shop, **configured()) as user:
        await user.press("X H")
        await user.enter("&quiet")
        assert "holds only for this log" in user.screen
        await user.press("q backspace L H")
        await user.enter("&loud")
        assert "Cannot add to" in user.screen
    assert config.read_text() == text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[filters]\na = 5", "NAME = 'filter'"),
        ("[filters]\na = []", "NAME = 'filter'"),
        ("highlights = 'x'", "NAME = 'regex'"),
        ("[highlights]\na = { pattern = 'x', colour = 'gren' }", "Did you mean green"),
        ("[highlights]\na = { pattern = 'x', bold = true }", "highlights.a"),
    ],
)
def test_a_bad_entry_is_named(config, text, message):
    config.write_text(text)
    with pytest.raises(LogscopeError, match=message):
        load_settings()


async def test_a_bad_pattern_is_named(view, make_app, shop, config):
    config.write_text("[filters]\nodd = 'level>loud'")
    async with view(*shop, **configured()) as user:
        await user.press("H enter")
        assert "The filter odd in config.toml" in user.screen
    config.write_text("[highlights]\nodd = '('")
    with pytest.raises(LogscopeError, match="The highlight odd in config"):
        make_app(*shop, highlights=load_settings().highlights)


@pytest.mark.parametrize(
    "keys", [pytest.param("H enter H", id="named"), pytest.param("D H", id="light"), pytest.param("j", id="highlights")]
)
def test_screen(snap_compare, make_app, as_user, shop, config, monkeypatch, keys):
    async def reach(pilot):
        user = as_user(pilot)
        await user.opened()
        await user.press(keys)

    monkeypatch.setenv("LOGSCOPE_CONFIG", str(config))
    settings = load_settings()
    app = make_app(*shop, filters=settings.filters, highlights=settings.highlights)
    assert snap_compare(app, terminal_size=(80, 24), run_before=reach)
