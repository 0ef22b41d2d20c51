"""Remembers the fields that recent questions read, since cutting them out of the text is most of a question's cost."""

import hashlib
import io
import threading
from collections.abc import Hashable, Sequence

import polars as pl

from logscope.parsing.base.frames import column_name
from logscope.store.columns import Ids
from logscope.store.log import Log

_MOST_BYTES = 48 << 20  # compressed; a status takes about 2 bytes a record
_LEAST_RECORDS = 4000  # fewer are read again about as quickly

_kept: dict[Hashable, bytes] = {}
"""The least recently used first."""
_lock = threading.Lock()


def remembered_fields(log: Log, ids: Ids, names: Sequence[str]) -> pl.DataFrame:
    """`Log.field_texts`, which is not read again for the same batch of records."""
    columns, names = log.columns(ids), [column_name(name) for name in names]
    if len(columns) < _LEAST_RECORDS:
        return log.field_texts(ids, names)
    # With the lengths, since the last record of a live source may grow.
    batch = log.identity, hashlib.sha1(columns.ids.tobytes() + columns.length.tobytes(), usedforsecurity=False).digest()
    with _lock:
        packed = {name: _kept.pop((batch, name)) for name in names if (batch, name) in _kept}
    found = {name: pl.read_ipc(each).to_series() for name, each in packed.items()}
    missing = [name for name in names if name not in found]
    for values in log.field_texts(ids, missing) if missing else ():
        buffer = io.BytesIO()
        values.to_frame().write_ipc(buffer, compression="lz4", compat_level=pl.CompatLevel.oldest())
        found[values.name], packed[values.name] = values, buffer.getvalue()
    with _lock:
        _kept.update({(batch, name): each for name, each in packed.items()})
        excess = sum(map(len, _kept.values())) - _MOST_BYTES
        while excess > 0:
            excess -= len(_kept.pop(next(iter(_kept))))
    return pl.DataFrame([found[name] for name in dict.fromkeys(names)])
