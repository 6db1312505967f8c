"""What is wrong now, what last went wrong, and a log that stays short however long it lasts."""

import logging
import threading
import time
from collections.abc import Callable

from gaitwatch.events import Payload
from gaitwatch.system import clock

log = logging.getLogger("gaitwatch")

FREE_REPEATS = 2
QUIET_S = 60.0, 86_400.0  # between repeats of one line: at first, and at most
MAX_REMEMBERED = 500


class Incident(Payload):
    time: str
    message: str


class RepeatFilter(logging.Filter):
    """Lets a repeated line through less and less often, so that a camera that flaps for a week costs a few lines."""

    def __init__(self, now: Callable[[], float] = time.monotonic) -> None:
        super().__init__()
        self._now = now
        self._lines: dict[
            str, tuple[int, float, float]
        ] = {}  # times passed, when last passed, when last seen

    def filter(self, record: logging.LogRecord) -> bool:
        now_s, line = self._now(), record.getMessage()
        count, passed_s, seen_s = self._lines.pop(line, (0, now_s, now_s))
        count *= now_s - seen_s < QUIET_S[1]
        quiet_s = min(QUIET_S[0] * 4 ** min(count - FREE_REPEATS - 1, 10), QUIET_S[1])
        passes = count <= FREE_REPEATS or now_s - passed_s >= quiet_s
        self._lines[line] = count + passes, now_s if passes else passed_s, now_s
        if len(self._lines) > MAX_REMEMBERED:
            self._lines.pop(next(iter(self._lines)), None)
        return passes


log.addFilter(RepeatFilter())


class Health:
    """Messages go to the log and the broker, so they hold no person's id and no password."""

    def __init__(self) -> None:
        self.problems: dict[str, str] = {}  # replaced whole, so it can be read from any thread
        self.last_error: Incident | None = None
        self._faults: frozenset[str] = frozenset()
        self._lock = threading.Lock()

    def set(self, subject: str, problem: str | None, *, is_fault: bool = True) -> None:
        """One that is no fault, such as a wait at the start, is in the status alone."""
        with self._lock:
            if self.problems.get(subject) == problem:
                return
            was_fault = subject in self._faults
            self._faults = (
                self._faults | {subject} if problem and is_fault else self._faults - {subject}
            )
            others = {name: text for name, text in self.problems.items() if name != subject}
            self.problems = others | {subject: problem} if problem else others
        if problem and is_fault:
            self.incident(f"{subject}: {problem}")
        elif was_fault and not problem:
            log.info("%s: all is well again", subject)

    def forget(self, *subjects: str) -> None:
        with self._lock:
            self.problems = {
                name: text for name, text in self.problems.items() if name not in subjects
            }

    def incident(self, message: str) -> None:
        self.last_error = Incident(time=clock.timestamp(), message=message)
        log.warning("%s", message)


def describe_bug(error: Exception) -> str:
    """Its kind and place only: its text might quote a name or a password."""
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    place = (
        f"{trace.tb_frame.f_globals.get('__name__')}:{trace.tb_lineno}"
        if trace
        else "an unknown place"
    )
    return f"internal error: {type(error).__name__} at {place}; please report it"
