"""Taking turns, where an even share would be too little for anyone."""

from collections.abc import Container, Hashable

TURN_S = 2.5  # long enough for a gait cycle, wherever in it the turn starts


class Turns:
    """Whoever is in the middle of a turn goes first, and then whoever has been served least."""

    def __init__(self) -> None:
        self._served_s: dict[Hashable, float] = {}
        self._ends_s: dict[Hashable, float] = {}

    def place(self, key: Hashable, now_s: float) -> tuple[bool, float]:
        """To sort by."""
        return self._is_over(key, now_s), self._served_s.get(key, 0)

    def serve(self, key: Hashable, now_s: float, elapsed_s: float) -> None:
        self._served_s[key] = self._served_s.get(key, 0) + elapsed_s
        if self._is_over(key, now_s):
            self._ends_s[key] = now_s + TURN_S

    def keep_only(self, keys: Container[Hashable]) -> None:
        for key in list(self._served_s):
            if key not in keys:
                del self._served_s[key], self._ends_s[key]

    def _is_over(self, key: Hashable, now_s: float) -> bool:
        return key not in self._ends_s or self._ends_s[key] < now_s
