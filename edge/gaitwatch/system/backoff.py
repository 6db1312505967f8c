"""How long to wait before trying again."""

from dataclasses import dataclass

MAX_GROWTHS = 20  # a year of failures must not overflow the power


@dataclass(frozen=True)
class Backoff:
    """Waits that grow by a factor with each retry, up to a limit."""

    first_s: float
    longest_s: float
    growth: float = 1.5

    def wait_s(self, retries: int) -> float:
        """The wait after that many retries in a row have failed."""
        return min(self.first_s * self.growth ** min(retries, MAX_GROWTHS), self.longest_s)
