import pytest


@pytest.mark.parametrize(
    ("keys", "size"),
    [
        pytest.param("", (80, 24), id="log"),
        pytest.param("D e o L + / p o o l enter", (140, 40), id="light-filtered"),
        pytest.param("t", (80, 24), id="templates"),
        pytest.param("e p", (80, 24), id="detail"),
        pytest.param("i", (80, 24), id="incidents"),
        pytest.param("v d d C", (80, 24), id="compare"),
        pytest.param("?", (80, 24), id="help"),
    ],
)
def test_screen(snap_compare, make_app, as_user, shop, keys, size):
    async def reach(pilot):
        user = as_user(pilot)
        await user.opened()
        for key in keys.split():
            await user.press(key)

    assert snap_compare(make_app(*shop), terminal_size=size, run_before=reach)
