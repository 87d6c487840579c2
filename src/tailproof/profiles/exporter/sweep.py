"""The sweep of the `exporter` profile: each answer at each request of a base, once and from there on.

Then the collector recovers and one more span is handed in, to show whether export resumes.
"""

from dataclasses import replace
from functools import partial

from tailproof.engine.schedule import Stage
from tailproof.engine.sweep import Sweep, Units, share_number
from tailproof.spec.history import Posted, Record
from tailproof.spec.rules.exporter.spans import RECOVERY_SECONDS, RETRYABLE_STATUSES
from tailproof.spec.scenario import Scenario
from tailproof.spec.steps.common import Heal, Wait
from tailproof.spec.steps.exporter import KINDS_WITHOUT_STATUS, Emit, Misbehave

FINAL_STATUSES = (400, 401, 404, 408, 413, 500, 501)
ANSWERS = (
    *(Misbehave(answer=kind) for kind in KINDS_WITHOUT_STATUS),
    *(Misbehave(answer="status", status=status) for status in (*RETRYABLE_STATUSES, *FINAL_STATUSES)),
    Misbehave(answer="status", status=429, retry_after=4),
    Misbehave(answer="status", status=503, retry_after=4, as_date=True),
    Misbehave(answer="status", status=503, retry_after=60),
)
RECOVERY = Wait(ms=int(RECOVERY_SECONDS + 10) * 1000)
MOST_REQUESTS = 4  # of a base; an exporter that sends each span alone needs no more points


class AnswerSweep(Sweep):
    units = Units(("bad answer", "bad answers"))

    def find_points(self, base: Scenario) -> None:
        history: list[Record] = []
        self.play(base, history.append)
        requests = sum(isinstance(record, Posted) for record in history)
        ending = [] if base.steps[-1]["do"] == "close" else [Heal(), Emit(), RECOVERY]
        for after in range(min(requests, MOST_REQUESTS)):
            for answer in ANSWERS:
                for times in [None] if answer.answer == "refuse" else [1, None]:
                    steps = [replace(answer, after=after, times=times), *base.typed_steps(), *ending]
                    if self.mine(share_number(steps)):
                        scenario = base.with_steps([step.as_json() for step in steps])
                        self.add(Stage.SINGLES, partial(self._try, scenario), points=1)

    def _try(self, scenario: Scenario) -> None:
        run = self.play(scenario, None)
        if run.faults_fired:
            self.coverage.points_tried += 1
        elif not run.cut_off:  # this time the spans went in fewer requests
            self.coverage.points -= 1
