"""Starts a service, makes it log and stops it, with no fault. If that fails, there can be no verdict."""

import time
from collections.abc import Callable

from tailproof.engine.driver import Driver
from tailproof.spec.archives import content_of
from tailproof.spec.errors import NoVerdict
from tailproof.spec.history import Json
from tailproof.spec.rules.rotating.declared import Declared, is_log
from tailproof.spec.rules.rotating.records import PIECE, listed, record_text

SECONDS = 15.0  # for each request; a service that keeps busy gets four times as long
CAP = 100_000  # so that no rotation comes between
RECORD, MULTIBYTE_RECORD = record_text(1, 90), record_text(2, 90, multibyte=True)

_OVERDUE = {
    "open": "did not start listening",
    "emit": "did not answer the first record",
    "close": "did not stop",
}
_STOP_HINT = ". Is its stop signal right, and does a script that wraps it end in `exec`?"


class Trial:
    """`hint` is added to the message of a failed start. `last_output` describes the service's output."""

    def __init__(self, driver: Driver, hint: str, last_output: Callable[[], str]) -> None:
        self._driver, self._hint, self._last_output = driver, hint, last_output
        self._declared = Declared.from_json(driver.hello.declares)
        self._replies: list[Json] = []

    def run(self) -> bool:
        """Raises NoVerdict with the cause. Returns whether characters beyond ASCII reach the log as such."""
        driver, declared = self._driver, self._declared
        driver.begin(lambda name: None, lambda record: None, self._take_reply, shared=False)
        try:
            driver.disk.make_dir()
            config = declared.with_age({"maxBytes": declared.caps.nearest(CAP), "keep": 3})
            if why := self._ask("open", dir=driver.disk.dir, config=config):
                raise NoVerdict(f"the service did not start: {why}{self._hint}")
            if why := self._ask("emit", events=[RECORD]):
                raise NoVerdict(f"the first record could not be sent: {why}{self._service_output()}")
            self._ask("emit", events=[MULTIBYTE_RECORD])  # it may refuse this one
            self._ask("close")
            return self._judge_files()
        finally:
            driver.end()

    def _take_reply(self, writer: int, reply: Json) -> None:
        self._replies.append(reply)

    def _ask(self, op: str, **fields: object) -> str | None:
        """Returns why the request has failed, if it has."""
        driver, began = self._driver, time.monotonic()
        driver.send(0, {"op": op, **fields})
        while not self._replies:
            driver.serve(0.01)
            if cause := driver.cause_of_exit(0, thorough=True):
                raise NoVerdict(f"with no fault, {cause}")
            seconds = time.monotonic() - began
            if seconds > SECONDS and (seconds > 4 * SECONDS or driver.is_asleep(0)):
                hint = _STOP_HINT * (op == "close")
                raise NoVerdict(f"the service {_OVERDUE[op]} in {seconds:.0f} s{hint}{self._last_output()}")
        return self._replies.pop().get("threw")

    def _service_output(self) -> str:
        return self._last_output().replace("its last output", "the service's last output", 1)

    def _judge_files(self) -> bool:
        globs, files = self._declared.files, self._driver.disk.scan()
        texts = {name: content_of(file.data).data for name, file in files.items() if file.kind == "file"}
        holders = [name for name, text in texts.items() if RECORD.encode() in text]
        logs = [name for name in holders if is_log(name, globs)]
        if not logs:
            where = f"is in {listed(holders)}, but in" if holders else "is in"
            raise NoVerdict(
                f"the service never logged the record: it {where} no file that matches"
                f" {' or '.join(map(repr, globs))}"
                f"\n  its directory holds: {listed(sorted(texts)) or 'nothing'}{self._last_output()}"
            )
        # A backslash begins an escape, which the rules accept. They do not accept a URL's `%E2%82%AC`.
        found = (match for name in logs for match in PIECE.finditer(texts[name]) if match[1] == b"2")
        return any(match[0] == MULTIBYTE_RECORD.encode() or b"\\" in match[2] for match in found)
