"""The collector's network for a real process: loopback sockets, served from the harness's event loop."""

import socket
import sys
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
        # For each address, a socket that never listens. It keeps the port ours while connections are refused.
        self._ports: dict[str, tuple[socket.socket, Acceptor]] = {}

    def listen(self, host: str, accept: Acceptor) -> str:
        try:
            holder = _bound(socket.AF_INET6 if host == IPV6 else socket.AF_INET, (host.strip("[]"), 0))
        except OSError:  # many containers have no IPv6, and macOS has one IPv4 loopback address
            holder, host = _bound(socket.AF_INET, (IPV4, 0)), IPV4
        address = f"{host}:{holder.getsockname()[1]}"
        self._ports[address] = holder, accept
        self.refuse(address, refusing=False)
        return address

    def refuse(self, address: str, *, refusing: bool) -> None:
        if refusing:
            self._drop_all()
            return
        holder, accept = self._ports[address]
        listener = _bound(holder.family, holder.getsockname())
        listener.listen()
        self._watch(listener, lambda: self._accept(listener, accept))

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

    def _drop_all(self) -> None:
        for sock in list(self._sockets):
            self.drop(sock)

    def close(self) -> None:
        self._drop_all()
        while self._ports:
            self._ports.popitem()[1][0].close()


def _bound(family: int, address: tuple[str, int]) -> socket.socket:
    """A port can be shared only once it has been chosen, or the kernel could choose that of another check."""
    sock = socket.socket(family)
    try:
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, address[1] != 0)
        sock.bind(address)
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
    except OSError:
        sock.close()
        raise
    return sock


class _Link:
    def __init__(self, network: LoopbackNetwork, sock: socket.socket) -> None:
        self._network, self._sock = network, sock
        self._unsent = bytearray()
        self._closing = False

    def read(self) -> bytes:
        try:
            data = self._sock.recv(1 << 20)
            if (
                sys.platform == "linux"
            ):  # the virtual clock cannot move the timer of a delayed acknowledgement
                self._sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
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
