"""Classes for `tailproof adapter rotating --class`, around the example logger, which has no lock."""

import queue
import threading
import time

from tailproof.loggers.example import DECLARES, Logger


class Unlocked(Logger):
    declares = DECLARES


class Locked:
    """It throws once it is closed."""

    declares = DECLARES

    def __init__(self, directory, **config):
        self.logger, self.lock, self.closed = Logger(directory, **config), threading.Lock(), False
        self.stats = self.logger.stats

    def emit(self, record):
        with self.lock:
            if self.closed:
                raise ValueError("it is closed")
            self.logger.emit(record)

    def reopen(self):
        with self.lock:
            self.logger.close()

    def close(self):
        with self.lock:
            self.closed = True
            self.logger.close()


class Spinning(Locked):
    """A thread that waits never sleeps."""

    def emit(self, record):
        while self.lock.locked():
            pass
        super().emit(record)


class Queued(Locked):
    """A worker writes, and drops what comes after `close`."""

    def __init__(self, directory, **config):
        super().__init__(directory, **config)
        self.queue, self.worker = queue.SimpleQueue(), threading.Thread(target=self.work)
        self.emit = self.queue.put
        self.worker.start()

    def work(self):
        for record in iter(self.queue.get, None):
            Locked.emit(self, record)

    def close(self):
        self.queue.put(None)
        self.worker.join()
        super().close()


class Deadlocks(Locked):
    """`emit` and `reopen` take two locks in opposite orders."""

    def __init__(self, directory, **config):
        super().__init__(directory, **config)
        self.other = threading.Lock()

    def emit(self, record):
        with self.lock:
            self.logger.emit(record)
            with self.other:
                pass

    def reopen(self):
        with self.other:
            super().reopen()


class RacesInMemory(Locked):
    """It loses records in a window that has no file call."""

    buffer = ()

    def emit(self, record):
        buffer = self.buffer
        time.sleep(0.001)
        self.buffer = (*buffer, record)

    def close(self):
        for record in self.buffer:
            super().emit(record)
        super().close()
