"""Changes a few values in a valid file. Random bytes would seldom get past a JSON parser, and never past a checksum."""

import json
from copy import deepcopy

import numpy as np

ODD_VALUES = [None, True, -1, 0, 0.5, 2**31, 2**63, 10**400, 1e308, "", "(", "<*>", "\ud800", "\0", [], [[]], {}]
ODD_ARRAYS = [
    lambda array: array[:0],
    lambda array: array[:1],
    lambda array: array[:-1],
    lambda array: array[..., :-1],
    lambda array: array[None],
    lambda array: array.T,
    lambda array: array.ravel()[0],
    lambda array: np.concatenate([array, array]),
    lambda array: array.astype(np.float64),
    lambda array: array.astype(np.int8),
    lambda array: array.astype(bool),
    lambda array: array.astype(str),
    lambda array: np.zeros_like(array),
    lambda array: -array.astype(np.int64),
    lambda array: array.astype(np.int64) + 2**40,
    lambda array: np.full(array.shape, np.nan),
    lambda array: np.full(array.shape, np.inf),
]
_ITEMS = 3  # of a list, so that a long one does not take all the changes


def edits(data):
    """Up to three of (place, choice, text). Each is a line of `data` that starts with one byte for each number."""
    return [(*line[:2], line[2:]) for line in data.split(b"\n")[:3] if len(line) >= 2]


def damage_json(document, place, choice, text):
    """Deletes one value, or replaces it with an odd one, the fuzzer's own, or one from elsewhere in the document."""
    if not (every := list(_places(document))):
        return
    parent, key = every[place % len(every)]
    number = int.from_bytes(text[:8], signed=True)
    other_parent, other_key = every[number % len(every)]
    values = [*ODD_VALUES, text.decode(errors="replace"), number, other_parent[other_key]]
    if (choice := choice % (len(values) + 1)) < len(values):
        parent[key] = deepcopy(values[choice])
    else:
        del parent[key]


def damage_file(path, data):
    document = json.loads(path.read_bytes())
    for edit in edits(data):
        damage_json(document, *edit)
    path.write_text(json.dumps(document))


def _places(node):
    for key in node if isinstance(node, dict) else range(len(node))[:_ITEMS] if isinstance(node, list) else ():
        yield node, key
        yield from _places(node[key])
