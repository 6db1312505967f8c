"""What is wrong now, what last went wrong, and a log that stays short however long it lasts."""

import logging
import threading
import time
from collections.abc import Callable

from gaitwatch.events import Payload
from gaitwatch.system import clock
from gaitwatch.system.backoff import Backoff

log = logging.getLogger("gaitwatch")

FREE_REPEATS = 2
QUIET = Backoff(first_s=60.0, longest_s=86_400.0, growth=4)  # between repeats of one line
MAX_REMEMBERED = 500


class Incident(Payload):
    """What last went wrong, and when."""

    time: str
    message: str


class RepeatFilter(logging.Filter):
    """Passes a repeated line ever less often, so a camera that flaps all week costs few lines."""

    def __init__(self, now: Callable[[], float] = time.monotonic) -> None:
        super().__init__()
        self._now = now
        # For each line: how often it has passed, when it last did, and when it was last seen.
        self._lines: dict[str, tuple[int, float, float]] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        now_s = self._now()
        line = record.getMessage()
        count, passed_s, seen_s = self._lines.pop(line, (0, now_s, now_s))
        if now_s - seen_s >= QUIET.longest_s:
            count = 0
        passes = count <= FREE_REPEATS or now_s - passed_s >= QUIET.wait_s(count - FREE_REPEATS - 1)
        if passes:
            count += 1
            passed_s = now_s
        self._lines[line] = count, passed_s, now_s
        if len(self._lines) > MAX_REMEMBERED:
            self._lines.pop(next(iter(self._lines)), None)
        return passes


log.addFilter(RepeatFilter())


class Health:
    """A box's problems. They go to the log and the broker, so they hold no name or password."""

    def __init__(self) -> None:
        self.problems: dict[str, str] = {}  # replaced whole, so it can be read from any thread
        self.last_error: Incident | None = None
        self._faults: frozenset[str] = frozenset()
        self._lock = threading.Lock()

    def set(self, subject: str, problem: str | None, *, is_fault: bool = True) -> None:
        """Set or clear a subject's problem. One that is no fault, such as a wait, is not logged."""
        with self._lock:
            if self.problems.get(subject) == problem:
                return
            was_fault = subject in self._faults
            if problem and is_fault:
                self._faults |= {subject}
            else:
                self._faults -= {subject}
            others = {name: text for name, text in self.problems.items() if name != subject}
            self.problems = others | {subject: problem} if problem else others
        if problem and is_fault:
            self.incident(f"{subject}: {problem}")
        elif was_fault and not problem:
            log.info("%s: all is well again", subject)

    def forget(self, *subjects: str) -> None:
        """Drop these subjects' problems, without a word in the log."""
        with self._lock:
            self.problems = {
                name: text for name, text in self.problems.items() if name not in subjects
            }

    def incident(self, message: str) -> None:
        """Log what went wrong, and keep it as the last error."""
        self.last_error = Incident(time=clock.timestamp(), message=message)
        log.warning("%s", message)


def describe_bug(error: Exception) -> str:
    """An error's kind and place only: its text might quote a name or a password."""
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    place = "an unknown place"
    if trace:
        place = f"{trace.tb_frame.f_globals.get('__name__')}:{trace.tb_lineno}"
    return f"internal error: {type(error).__name__} at {place}; please report it"
