import pytest

from logscope.api import amount


@pytest.mark.parametrize(
    ("value", "text"), [(1380.4, "1,380"), (9.96, "10"), (9.24, "9.2"), (3, "3"), (0, "0"), (9.5e-6, "0.0000095")]
)
def test_amounts_are_written_out_to_two_figures(value, text):
    assert amount(value) == text
