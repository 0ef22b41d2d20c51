import random

import pytest

import logscope
from logscope.errors import LogscopeError
from logscope_miners import logscope_miners

MINERS = {miner.name: miner for miner in logscope_miners()}
USERS = ["ann", "bob", "cyd", "dee", "eve", "fay", "gus", "hal", "ida", "jon", "kim", "lou"]
TEMPLATES = [
    "session opened for user <*> by the gateway",
    "cache miss on key <*>",
    "sent <*> a digest of all new mail ok",
]


def mine(name, messages, count=1):
    return list(MINERS[name].mine(messages, [count] * len(messages)))


@pytest.mark.parametrize("name", MINERS)
def test_templates_are_recovered(name):
    messages = [template.replace("<*>", user) for template in TEMPLATES for user in USERS]
    assert mine(name, messages) == [template for template in TEMPLATES for _ in USERS]


@pytest.mark.parametrize("name", MINERS)
def test_any_messages_get_one_repeatable_template_each(name):
    rng = random.Random(0)
    words = ["a", "b", "c=d", ":", "<*>", "<N>", "注文"]
    for size in (0, 1, 2, 3, 10, 60):
        messages = sorted({" ".join(rng.choices(words, k=rng.choice([0, 1, 2, 5, 150]))) for _ in range(size)})
        texts = mine(name, messages)
        assert len(texts) == len(messages)
        assert texts == mine(name, messages)


@pytest.mark.parametrize("name", ["lke", "logsig"])
def test_quadratic_miners_refuse_past_their_limit(name):
    with pytest.raises(LogscopeError, match="up to 2,000 distinct messages"):
        mine(name, [f"word{number}" for number in range(2001)])


def test_slct_counts_lines_and_leaves_rare_messages_alone():
    messages = ["job ann done", "job bob done", "job cyd done", "disk on fire"]
    assert MINERS["slct"].mine(messages, [50, 5, 5, 1]) == ["job ann done", "job <*> done", "job <*> done", messages[3]]


def test_iplom_splits_on_positions_that_pair_one_to_one():
    messages = [
        f"io {verb} {way} {user}={user}" for verb, way in [("read", "from"), ("wrote", "to")] for user in USERS[:4]
    ]
    assert set(mine("iplom", messages)) == {"io read from <*>=<*>", "io wrote to <*>=<*>"}


def test_lke_splits_a_cluster_where_it_has_few_values():
    close = [f"backup of volume {user} on the node {end}" for end in ("succeeded", "failed") for user in USERS]
    far = ["a wholly different line about some other thing"]
    expected = {"backup of volume <*> on the node succeeded", "backup of volume <*> on the node failed", *far}
    assert set(mine("lke", close + far)) == expected


@pytest.mark.parametrize("name", MINERS)
def test_miner_is_chosen_by_name(tmp_path, name):
    lines = [f"2025-03-04T10:00:01Z INFO {each.replace('<*>', user)}\n" for each in TEMPLATES for user in USERS]
    (tmp_path / "a.log").write_text("".join(lines))
    assert set(logscope.read(tmp_path / "a.log", miner=name).to_frame()["template"]) == set(TEMPLATES)
