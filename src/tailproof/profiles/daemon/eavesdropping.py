"""The step `eavesdrop`: one span is exported past a listener that must get no plain request.

It takes an instance of its own, in a directory of its own, which no other rule sees.
"""

from functools import partial

from tailproof.engine.run import Run
from tailproof.faults.collector import IPV4, Collector, Link
from tailproof.spec.history import Overheard
from tailproof.spec.rules.daemon.terms import TOKEN
from tailproof.spec.steps.daemon import Eavesdrop

DIRECTORY = "../eavesdropped"
PROXY_VARIABLES = ("HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy")
SPAN = {"name": "session.llm", "metadata": {}, "status": "ok"}


def eavesdrop(run: Run, collector: Collector, step: Eavesdrop) -> None:
    heard, arrived = bytearray(), bytearray()

    def listen(into: bytearray) -> str:
        def receive(link: Link, data: bytes) -> None:
            into.extend(data[:4096])
            link.close()

        return collector.network.listen(IPV4, lambda link: partial(receive, link))

    run.shut()
    listener = listen(heard)
    if step.on == "proxy":
        endpoint = listen(arrived)
        variables = dict.fromkeys(PROXY_VARIABLES, f"http://{listener}") | {"NO_PROXY": "", "no_proxy": ""}
    else:
        endpoint, variables = listener, {}
    collector.retire()
    with run.unobserved(), run.simulation.environment(variables):
        _export_a_span(run, f"{'https' if step.on == 'https' else 'http'}://{endpoint}/v1/traces")
    # A toolchain may use the proxy too. If nothing was exported, the step has shown nothing.
    if arrived or (heard if step.on == "https" else endpoint.encode() in heard):
        run.record(Overheard(step.on, endpoint, bytes(heard)))


def _export_a_span(run: Run, url: str) -> None:
    directory = run.disk.path(DIRECTORY)
    run.disk.os.makedirs(directory, exist_ok=True)
    simulation = run.simulation
    for op, fields in (
        ("open", {"dir": directory, "config": {"daemonWide": True, "endpoint": url, "token": TOKEN}}),
        ("setting", {"openTelemetry": True}),
        ("emit", {"events": [SPAN, SPAN]}),
        ("close", {}),
    ):
        simulation.send(op, fields)
        simulation.await_reply(run.patience + 30)  # `close` may take the export's deadline
        simulation.settle(run.patience)
        if op == "open" and not simulation.last_reply.ok:
            return
