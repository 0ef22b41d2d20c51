import threading

from logscope.store.query.filters import Filter


async def test_search_counts_steps_and_goes_round(view, shop):
    async with view(*shop) as user:
        await user.enter("/checkout fail")
        assert "10:05:02" in user.cursor and "1 of 5" in user.lines[-1]
        await user.press("n n N")
        assert "10:05:04" in user.cursor and "2 of 5" in user.lines[-1]
        await user.press("N N")
        assert "10:05:10" in user.cursor and "Went round" in user.screen
        await user.press("escape")
        assert "of 5" not in user.screen


async def test_text_typed_quickly_is_not_taken_for_commands(view, shop):
    async with view(*shop) as user:
        await user.enter("/query")
        assert user.app.is_running and "query finished" in user.cursor


async def test_a_bad_regex_keeps_the_prompt_and_can_be_made_literal(view, write):
    async with view(write("a.log", "1 INFO calm", "2 INFO call f(x")) as user:
        await user.enter("/f(x")
        assert "Bad regex: unclosed group" in user.lines[-2] and "/f(x" in user.lines[-1]
        await user.press("ctrl+r enter")
        assert "call f(x" in user.cursor


async def test_the_prompt_edits_and_remembers(view, shop):
    async with view(*shop) as user:
        await user.enter("/disk full")
        assert "No match" in user.screen
        await user.press("/ up left left left left . * home delete d end backspace")
        assert "/disk .*ful " in user.lines[-1]
        await user.press("enter")
        assert "disk nearly full" in user.cursor


async def test_a_match_is_brought_into_sight(view, shop, write):
    write("api.log", "700 INFO " + "filler " * 40 + "needle")
    async with view(*shop) as user:
        for text in ("Cart.java", "needle", "T10:01:00Z"):
            await user.enter(f"/{text}")
            assert text in user.cursor


async def test_filters_stack_count_undo_and_switch_off(view, shop):
    async with view(*shop) as user:
        await user.enter("&source=api")
        await user.enter("&status>=500")
        assert "5 shown, 595 hidden" in user.screen and "served" not in user.screen
        await user.press("ctrl+f")
        assert "pool exhausted" in user.cursor and "query finished" in user.screen
        await user.press("ctrl+f +")
        assert "11 shown" in user.screen
        await user.press("- backspace")
        assert "300 shown" in user.screen
        await user.enter("&")
        assert "shown" not in user.screen


async def test_a_trace_is_filtered_as_one_record(view, shop):
    async with view(*shop) as user:
        await user.enter("&Pool.java")
        assert user.screen.count("ERROR checkout failed") == 5
        await user.press("backspace")
        await user.enter("&!Pool.java")
        assert "595 shown" in user.screen and "ERROR checkout" not in user.screen


async def test_one_key_filters(view, shop):
    async with view(*shop) as user:
        for keys, shown in [("L", 7), ("L", 5), ("L e =", 5), ("backspace X", 595), ("backspace . S", 300)]:
            for key in keys.split():
                await user.press(key)
            assert f" {shown} shown" in user.screen


async def test_a_misspelt_field_is_named(view, shop):
    async with view(*shop) as user:
        await user.enter("&statos>=500")
        assert "No field named statos. Try status" in user.screen


async def test_search_counts_only_what_the_filters_show(view, shop):
    async with view(*shop, filter=("level>=error",)) as user:
        await user.enter("/request_id")
        assert "1 of 5" in user.lines[-1]


async def test_one_key_follows_an_id_through_all_sources(view, shop):
    async with view(*shop) as user:
        await user.enter(":10:00:02")
        await user.press("S * q")
        assert "2 shown" in user.screen and "query finished request_id=r-2 " in user.screen


async def test_a_slow_filter_leaves_keys_working_and_can_be_cancelled(view, shop, monkeypatch):
    monkeypatch.setattr("logscope.tui.state.jobs.TYPE_AHEAD_SECONDS", 0.1)
    release = threading.Event()
    async with view(*shop) as user:
        user.app.log_page.groups.filters.add(Filter("slow", lambda log, ids: ids < release.wait(60)))
        await user.pilot.press("g")
        await user.until(lambda: "10:00:00" in user.cursor)
        await user.pilot.press("s")
        await user.sees("still running")
        await user.press("escape")
        release.set()
        assert "Cancelled" in user.screen and "slow" not in user.screen


async def test_following_an_id_that_no_other_record_holds_says_so(view, write):
    async with view(write("app.log", "0 INFO paid request_id=a81f03c2", "1 INFO paid request_id=b7720e11")) as user:
        await user.press("g *")
        assert "No other record holds a81f03c2" in user.screen
