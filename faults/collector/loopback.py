"""The collector's network for a real process: loopback sockets, served from the harness's event loop."""

import socket
from collections.abc import Callable
from contextlib import suppress

from tailproof.faults.collector.network import IPV4, IPV6, Acceptor
from tailproof.faults.loop import Loop

MAX_CONNECTIONS = 200  # at once. `select` cannot watch descriptors above 1,023.


class LoopbackNetwork:
    def __init__(self, loop: Loop) -> None:
        self.loop = loop
        self.call_later = loop.call_later
        self._sockets: set[socket.socket] = set()

    def listen(self, host: str, accept: Acceptor) -> str:
        family = socket.AF_INET6 if host == IPV6 else socket.AF_INET
        try:
            listener = socket.create_server((host.strip("[]"), 0), family=family)
        except OSError:  # many containers have no IPv6, and macOS has one IPv4 loopback address
            listener, host = socket.create_server((IPV4, 0)), IPV4
        self._watch(listener, lambda: self._accept(listener, accept))
        return f"{host}:{listener.getsockname()[1]}"

    def _accept(self, listener: socket.socket, accept: Acceptor) -> None:
        try:
            sock, _ = listener.accept()
        except OSError:
            return
        if len(self._sockets) >= MAX_CONNECTIONS:
            sock.close()
            return
        with suppress(OSError):  # else a small response could wait for an acknowledgement
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        link = _Link(self, sock)
        receive = accept(link)
        self._watch(sock, lambda: receive(link.read()))

    def _watch(self, sock: socket.socket, on_readable: Callable[[], None]) -> None:
        sock.setblocking(False)
        self._sockets.add(sock)
        self.loop.readers[sock.fileno()] = on_readable

    def drop(self, sock: socket.socket) -> None:
        self._sockets.discard(sock)
        self.loop.forget(sock.fileno())
        sock.close()

    def close(self) -> None:
        for sock in list(self._sockets):
            self.drop(sock)


class _Link:
    def __init__(self, network: LoopbackNetwork, sock: socket.socket) -> None:
        self._network, self._sock = network, sock
        self._unsent = bytearray()
        self._closing = False

    def read(self) -> bytes:
        try:
            data = self._sock.recv(1 << 20)
        except OSError:
            data = b""
        if not data:
            self._network.drop(self._sock)
        return data

    def send(self, data: bytes) -> None:
        self._unsent += data
        self._write()

    def close(self) -> None:
        self._closing = True
        self._write()

    def _write(self) -> None:
        fd, writers = self._sock.fileno(), self._network.loop.writers
        if fd < 0:
            return
        try:
            del self._unsent[: self._sock.send(self._unsent)]
        except BlockingIOError:
            pass
        except OSError:  # the client has disconnected, which the next read will report
            self._unsent.clear()
        if self._unsent:
            writers[fd] = self._write
        elif self._closing:
            self._network.drop(self._sock)
        else:
            writers.pop(fd, None)
