"""Processor time by stage, for benchmarks."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

Timer = Callable[[str], AbstractContextManager[object]]
UNTIMED: Timer = nullcontext


class Stopwatch:
    """A `Timer` that adds up the time in each stage, and in the stages within it."""

    def __init__(self) -> None:
        self.ms: dict[str, float] = defaultdict(float)
        self.calls: Counter[str] = Counter()

    @contextmanager
    def __call__(self, stage: str) -> Iterator[None]:
        started_ns = time.process_time_ns()
        yield
        self.ms[stage] += (time.process_time_ns() - started_ns) / 1e6
        self.calls[stage] += 1
