"""Where a backtest stands, which planning must know before anything is trained."""

import math


def reach(sources: int, horizon: int) -> int:
    """How many periods ahead it looks. It must leave most of the sources to train on."""
    return max(1, min(horizon, sources // 3))


def origins(sources: int, horizon: int) -> tuple[int, ...]:
    """Up to two earlier numbers of sources, newest first."""
    ahead = reach(sources, horizon)
    newest = sources - ahead
    return tuple(count for count in (newest, newest - math.ceil(ahead / 2)) if count >= 2)
