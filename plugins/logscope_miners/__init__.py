"""Published template miners, for comparison with the built-in one. `--miner NAME` chooses one."""

from typing import TYPE_CHECKING

from logscope.api import hookimpl

if TYPE_CHECKING:
    from logscope.api import Miner

LOGSCOPE_API = 1


@hookimpl
def logscope_miners() -> "list[Miner]":
    from logscope_miners.drain import Drain
    from logscope_miners.iplom import Iplom
    from logscope_miners.lke import Lke
    from logscope_miners.logsig import LogSig
    from logscope_miners.slct import Slct

    return [Drain(), Iplom(), Lke(), LogSig(), Slct()]
