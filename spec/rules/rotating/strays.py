"""Files that are not the logger's business any more, or never were: what kills left, and bystanders."""

from tailproof.spec.history import File, Files


class Strays:
    def __init__(self) -> None:
        self.bystanders: dict[str, bytes] = {}  # as they were planted
        self._left: set[tuple[int, bytes]] = set()  # by kills: the inode and data of each file
        self._last_harmed = 0  # the number of the last record before the latest fault or kill
        self._rotations_then: int | None = None  # when the first record after that one was stored

    def note_kill(self, files: Files) -> None:
        self._left |= {(file.inode, file.data) for file in files.values() if file.kind == "file"}

    def note_interruption(self, emitted: int) -> None:
        self._last_harmed, self._rotations_then = emitted, None

    def note_stored(self, number: int, rotations: int) -> None:
        if self._rotations_then is None and number > self._last_harmed:
            self._rotations_then = rotations

    def healthy_rotations(self, rotations: int) -> int:
        """Since the latest fault or kill. None count before the first kill."""
        return rotations - self._rotations_then if self._left and self._rotations_then is not None else 0

    def is_as_a_kill_left_it(self, file: File | None) -> bool:
        return file is not None and (file.inode, file.data) in self._left
