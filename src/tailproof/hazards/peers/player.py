"""The steps of `peers`, each of which hands requests to one writer or gives it a turn."""

from functools import partial
from typing import Any

from tailproof.engine.player import Player
from tailproof.engine.run import Run
from tailproof.engine.simulation import ProcessEnded
from tailproof.engine.turns import Turns
from tailproof.faults.turns import Turn
from tailproof.hazards.peers.rules.observer import PeersObserver
from tailproof.spec.errors import NoVerdict, ScenarioTooLarge
from tailproof.spec.history import Request
from tailproof.spec.steps import parse_step
from tailproof.spec.steps.common import Begin, Close, Fault, Flush, Kill, Restart, Wait
from tailproof.spec.steps.peers import PeerClose, PeerEmit, PeerKill, PeerTurn, Resume
from tailproof.spec.steps.sink import Place
from tailproof.spec.steps.step import Step

MOST_EVENTS = 2000  # in one scenario


class PeersPlayer(Player[Run, PeersObserver[Any]]):
    _events_queued = 0

    @property
    def _turns(self) -> Turns:
        assert self.run.turns
        return self.run.turns

    def on_request(self, request: Request) -> None:
        self.strikes = int(self.observer.has_struck)

    def perform(self, step: Step) -> bool:
        run = self.run
        match step:
            case PeerEmit():
                emit = {"do": "emit", "bytes": step.bytes, "count": step.count, "session": step.session}
                self._hand_to(step.writer, parse_step(run.profile, emit))
                if step.flush:
                    run.simulation.writer(step.writer).queue.append(("flush", dict))
                self._give_turn(step)
            case PeerClose():
                if (writer := run.simulation.writer(step.writer)).instance == "open":
                    writer.instance = "closed"
                    writer.queue.append(("close", dict))
                self._give_turn(step)
            case Resume():
                self._give_turn(step)
            case PeerKill() | Kill():
                self._kill(step.writer if isinstance(step, PeerKill) else 0)
            case Step(do="emit"):
                self._hand_to(0, step)
                self._turns.give(Turn(0))
            # A writer opens only when it is handed a record, so these two open none.
            case Flush():
                run.request_of_all("flush")
            case Restart():
                run.shut()
                run.simulation.kill(list(run.simulation.writers.values()) if step.new_process else [])
                run.config = run.config if step.config is None else step.config
            case Begin() | Close() | Wait() | Place() | Fault(ends_process=True) | Step(hazard=str()):
                return False
            case _:
                raise NoVerdict(f"a scenario with steps of the hazard peers cannot have a {step.do} step")
        return True

    def _hand_to(self, number: int, emit: Step) -> None:
        run, config = self.run, self.run.open_config()
        writer = run.simulation.writer(number)
        if writer.instance != "open":
            writer.instance = "open"
            writer.queue.append(("open", partial(dict, dir=run.disk.dir, config=config)))
        for make_event in run.event_makers(emit):
            self._events_queued += 1
            if self._events_queued > MOST_EVENTS:
                raise ScenarioTooLarge(
                    f"a scenario of the hazard peers may emit {MOST_EVENTS:,} events at most"
                )
            writer.queue.append(("emit", partial(lambda make: {"events": [make()]}, make_event)))

    def _give_turn(self, step: PeerTurn) -> None:
        turn = Turn(step.writer, step.pause_before, step.nth)
        self._turns.give(turn)
        self.run.gate.fired += turn.paused

    def _kill(self, number: int) -> None:
        simulation = self.run.simulation
        if (writer := simulation.writer(number)) in simulation.active_writers():
            self.run.gate.fired += 1
            simulation.kill([writer])
            self._turns.record_end(ProcessEnded([number]))
