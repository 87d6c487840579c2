"""Drives a long-running program, such as a web server or a database, as `loggers/service.py` describes it.

instance    one run of the service, from its start to its stop
senders     make it log a record
ports       its loopback port
state       its own files, which each scenario finds as the setup command left them
account     the user that it runs as
trial       makes it log once before a check, so that a wrong setup is not blamed on it
"""

import os
import time
from collections.abc import Callable, Sequence
from unittest import mock

from tailproof.drivers.program import ProgramDriver
from tailproof.drivers.program.running import Program
from tailproof.drivers.service.account import Account, HandedOverDisk
from tailproof.drivers.service.instance import ServiceInstance
from tailproof.drivers.service.ports import Port
from tailproof.drivers.service.senders import HttpRequest, SendCommand, Sender
from tailproof.drivers.service.state import Home
from tailproof.drivers.service.trial import Trial
from tailproof.engine.driver import Hello, OnReply
from tailproof.faults.disk import Disk
from tailproof.faults.gate import Recorder, RoleOf
from tailproof.loggers.needs import require_program
from tailproof.loggers.placeholders import fill, values_for
from tailproof.loggers.service import Service, read_template
from tailproof.spec.errors import NoVerdict
from tailproof.spec.history import Json

SETUP_SECONDS = 120.0
SECONDS_PER_RECORD = 2.0  # each is a request or a process of its own
# By default, in bytes. Most servers take a request line of 4 KiB, and Linux takes an argument of 128 KiB.
LONGEST_IN_A_URL, LONGEST_IN_A_COMMAND = 3900, 100_000


class ServiceDriver(ProgramDriver):
    faults_other_files = False  # they may be a database's

    def __init__(self, service: Service, injector: str = "auto") -> None:
        if injector == "portable":
            raise NoVerdict("a service needs the seccomp injector, which alone can follow a daemon")
        for command in filter(None, (service.command, service.send, service.setup)):
            require_program(command[0])
        self._service, self._config = service, read_template(service.config)
        self._templates = [*service.command, self._config]
        self._account = Account(service.user)
        self._homes: dict[int, Home] = {}  # by writer
        self._restored: set[int] = set()  # the writers that have begun this scenario with a fresh home
        features = frozenset({"reopen"} if service.reopen_signal else ())
        self.hello = Hello(service.name, "rotating", features, service.declares)
        self.longest_record = service.longest_record or (
            LONGEST_IN_A_URL if service.http else LONGEST_IN_A_COMMAND
        )
        self.seconds_per_event = SECONDS_PER_RECORD + service.gap_ms / 1000
        super().__init__("seccomp")
        try:
            self._saved_home = self._scratch.new_root()
            self._set_up()
            self.takes_multibyte = Trial(self, self._hint(), self._last_output).run()
        except BaseException:
            self.close()
            raise

    def _hint(self) -> str:
        return f"\n  It runs as {self._account.name}, which --user changes." if self._account.prefix else ""

    def _last_output(self) -> str:
        return self._instances[0].program.last_output() if self._instances else ""

    def _set_up(self) -> None:
        """Run the setup command, traced so that it changes none of the user's files and leaves no daemon."""
        home = self._home(0)
        if setup := self._service.setup:
            with mock.patch.dict(os.environ, TMPDIR=home.temp):
                command = self._as_user(setup, {"state": home.state})
                program = Program(command, self._child_class, self._loop, self._scratch)
            try:
                self._hand_over_pipes(program)
                deadline = time.monotonic() + SETUP_SECONDS
                while program.child.exit_status() is None and time.monotonic() < deadline:
                    self._loop.turn(0.05)
                if program.child.exit_status() is None:
                    raise NoVerdict(f"--setup did not end in {SETUP_SECONDS:.0f} s{program.last_output()}")
                if program.child.exit_status():
                    raise NoVerdict(f"--setup {program.describe_exit()}{self._hint()}")
            finally:
                program.kill()
        home.save_to(self._saved_home)

    def _home(self, writer: int) -> Home:
        if writer not in self._homes:
            config_name = os.path.basename(self._service.config)
            self._homes[writer] = Home(self._scratch.new_root(), config_name, self._account)
        return self._homes[writer]

    def _as_user(self, template: Sequence[str], values: dict[str, object]) -> list[str]:
        return [*self._account.prefix, *(fill(word, values) for word in template)]

    def _hand_over_pipes(self, program: Program) -> None:
        """Or it could not open /dev/stderr."""
        for pipe in program.child.stdout, program.child.stderr:
            self._account.hand_over(pipe)

    def begin(self, role_of: RoleOf, record: Recorder, on_reply: OnReply, *, shared: bool) -> None:
        super().begin(role_of, record, on_reply, shared=shared)
        self._restored.clear()

    def _new_disk(self, root: str, virtual_now: Callable[[], int] | None) -> Disk:
        return HandedOverDisk(root, virtual_now, self._account)

    def _new_instance(self, writer: int, directory: str, config: Json) -> ServiceInstance:
        service, home = self._service, self._home(writer)
        limits = config["maxBytes"], config["keep"], config.get("maxAgeMs", 0)
        values = values_for(self._templates, service.declares, directory, *limits)
        port = Port() if any("{port}" in template for template in self._templates) else None
        values |= {"state": home.state, "config": home.config, **({"port": port.number} if port else {})}
        if writer not in self._restored:
            home.restore_from(self._saved_home)
            self._restored.add(writer)
        if service.config:
            home.write_config(fill(self._config, values))
        self._account.hand_over_tree(self.disk.root)
        with mock.patch.dict(os.environ, TMPDIR=home.temp):
            program = self._run(self._as_user(service.command, values), writer)
        self._hand_over_pipes(program)

        def sender_for(record: str) -> Sender:
            if service.send:
                command = self._as_user(service.send, values | {"record": record})
                return SendCommand(service.send[0], command, self._scratch)
            assert port
            host, path = service.host_and_path
            return HttpRequest(host, port.number, path, record, self._loop, program.is_idle)

        return ServiceInstance(program, service, port, sender_for)
