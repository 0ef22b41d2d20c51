"""Drain (He et al., 2017), as the drain3 library has it."""

from collections.abc import Sequence


class Drain:
    """Stock Drain: a tree over length and first word, then the most similar template."""

    name = "drain"

    def mine(self, messages: Sequence[str], counts: Sequence[int]) -> list[str]:
        import drain3.drain

        tree = drain3.drain.Drain(depth=4, sim_th=0.5)
        clusters = [tree.add_log_message(message)[0] for message in messages]
        return [cluster.get_template() for cluster in clusters]
