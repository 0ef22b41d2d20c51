"""The fields of many records, each with one type, kept compressed and mostly on disk.

A field's type depends on all its values, so they are all read before the first row of a result is written.
"""

import polars as pl

from logscope.parsing.base.quantities import NO_NUMBER
from logscope.parsing.formats.json_logfmt import MAX_FIELDS
from logscope.store.fields import typed
from logscope.store.query.frame_spool import FrameSpool


class FieldStore:
    def __init__(self) -> None:
        self._spool = FrameSpool()
        self._names: list[list[str]] = []
        """The fields of each batch."""
        self._kinds: dict[str, _Kind] = {}

    @property
    def schema(self) -> dict[str, pl.DataType]:
        return {name: kind.dtype() for name, kind in self._kinds.items()}

    def add(self, texts: pl.DataFrame) -> None:
        """The next batch's fields, untyped. Those without a value are left out."""
        names = []
        for values in texts:
            if values.count() and (values.name in self._kinds or len(self._kinds) < MAX_FIELDS):
                self._kinds.setdefault(values.name, _Kind()).observe(values.drop_nulls().unique(maintain_order=True))
                names.append(values.name)
        self._spool.add(texts.select(texts[name] for name in names))
        self._names.append(names)

    def read(self, batch: int, schema: dict[str, pl.DataType], height: int) -> list[pl.Series]:
        """The fields in `schema`, for one batch."""
        present = self._names[batch]
        texts = pl.DataFrame()
        if wanted := [name for name in present if name in schema]:
            texts = self._spool.read(batch, [present.index(name) for name in wanted])
        return [
            _converted(texts[name], dtype) if name in wanted else pl.Series(name, dtype=dtype).clear(height)
            for name, dtype in schema.items()
        ]

    def close(self) -> None:
        self._spool.close()


def _converted(texts: pl.Series, dtype: pl.DataType) -> pl.Series:
    return texts if dtype == pl.String else typed(texts).cast(dtype, strict=False)


class _Kind:
    """What `typed` would make of all the batches of one field."""

    def __init__(self) -> None:
        self._dtypes: set[pl.DataType] = set()
        self._examples: list[str] = []

    def observe(self, texts: pl.Series) -> None:
        if pl.String() not in self._dtypes and (example := texts.filter(~texts.is_in(NO_NUMBER)).first()) is not None:
            self._dtypes.add(typed(texts).dtype)
            self._examples.append(str(example))

    def dtype(self) -> pl.DataType:
        # The examples tell whether the batches agree on the unit.
        dtypes = self._dtypes | {typed(pl.Series(self._examples, dtype=pl.String)).dtype}
        return next(dtype for dtype in (pl.String(), pl.Float64(), pl.Int64()) if dtype in dtypes)
