"""Percentiles of many groups at once, in bounded memory."""

import polars as pl

PERCENTS = (50, 95, 99)

_MOST_ROWS = 400_000  # about 8 MB
_DIGITS = (6, 3, 2, 1)  # significant ones; the next is used each time that the table outgrows its room


class Percentiles:
    """Counts how often each group has each amount. Where there are too many amounts, they are rounded."""

    def __init__(self) -> None:
        self._pieces = [pl.DataFrame(schema={"group": pl.Int64, "amount": pl.Float64, "times": pl.UInt32})]
        self._rounding = 0

    def add(self, amounts: pl.DataFrame) -> None:
        """Takes the columns `group` and `amount`."""
        self._pieces.append(self._merged([amounts.with_columns(times=pl.lit(1, pl.UInt32))]))
        if sum(map(len, self._pieces)) > _MOST_ROWS + len(self._pieces[0]):
            self._pieces = [self._merged(self._pieces)]
            while len(self._pieces[0]) > _MOST_ROWS and self._rounding + 1 < len(_DIGITS):
                self._rounding += 1
                self._pieces = [self._merged(self._pieces)]

    def by_group(self, *, as_one: bool = False) -> pl.DataFrame:
        """The `group`, and for each of PERCENTS the least amount that so many of its amounts do not exceed."""
        table = self._merged(self._pieces)
        times = pl.col("times").cast(pl.Int64)
        return (
            (table.with_columns(group=pl.lit(0, pl.Int64)) if as_one else table)
            .sort("group", "amount")
            .with_columns(reached=100 * times.cum_sum().over("group"), total=times.sum().over("group"))
            .group_by("group")
            .agg(
                pl.col("amount").filter(pl.col("reached") >= percent * pl.col("total")).first().alias(f"p{percent}")
                for percent in PERCENTS
            )
        )

    def _merged(self, pieces: list[pl.DataFrame]) -> pl.DataFrame:
        amount = pl.col("amount").round_sig_figs(_DIGITS[self._rounding])
        return pl.concat(pieces).group_by("group", amount).agg(pl.col("times").sum())
