"""How long to wait for a writer. It depends on the writer's own pace, and never on the rules selected."""

from dataclasses import dataclass

from tailproof.engine.run import Run

HANG = "common.no-hang"

RULE_BOOK_SECONDS = 3.0  # the limit that the rule `common.no-hang` sets
GENEROUS_SECONDS = 10.0
AFTER_A_HANG_SECONDS = 0.2
SHRINKING_SECONDS = 0.5
MARGIN = 3  # times the longest wait that a healthy scenario has needed


@dataclass
class Patience:
    """Each property is a timeout in seconds. None is less than a multiple of the slowest reply so far."""

    slowest: float = 0.0

    def learn_from(self, run: Run) -> None:
        if not run.cut_off:
            self.slowest = max(self.slowest, run.longest_wait)

    @property
    def full(self) -> float:
        return self._at_least(RULE_BOOK_SECONDS)

    @property
    def generous(self) -> float:
        """For a writer whose pace is not known yet, or that has proved slower than it was measured to be."""
        return max(GENEROUS_SECONDS, 2 * self.full)

    @property
    def after_a_hang(self) -> float:
        """For a writer that is known to hang, where waiting each hang out would use up the budget."""
        return self._at_least(AFTER_A_HANG_SECONDS)

    def for_shrinking(self, rule: str) -> float:
        return self.after_a_hang if rule.endswith(".no-hang") else self._at_least(SHRINKING_SECONDS)

    def _at_least(self, seconds: float) -> float:
        return max(seconds, MARGIN * self.slowest)
