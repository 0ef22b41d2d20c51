"""The gutter, the timeline, Compare and the questions agree on how long an incident lasts."""

from dataclasses import replace

from logscope.analysis import investigation


async def test_an_early_weak_finding_widens_nothing(view, write, monkeypatch):
    describe = investigation.describe
    monkeypatch.setattr(
        investigation, "describe", lambda *args, **named: replace(describe(*args, **named), first_record=5)
    )
    lines = [f"{n} ERROR pay failed" if 300 <= n < 330 else f"{n} INFO served page {n}" for n in range(400)]
    async with view(write("app.log", *lines), size=(80, 24), detector=("severity",)) as user:
        assert user.app.state.incident.first_record == 5
        assert 0 < user.screen.count("╌") < 10
        for line, gutter in ((300, " "), (310, "▌"), (331, " ")):
            await user.enter(f":{line}")
            assert user.cursor[1] == gutter
        await user.press("C")
        assert "30 against 370 records" in user.screen
        await user.press("q B")
        assert "in 30 records" in user.screen
