"""The open files: as many as the system allows, with room left for the rest of the program."""

import io
import os
import sys
import threading
from collections import OrderedDict
from contextlib import suppress
from typing import Protocol

if sys.platform != "win32":
    import fcntl
    import resource
    import signal

OPEN_FILES = 40_000  # every file that a command may take, and a rotated generation of each
FEWEST_OPEN_FILES = 4
SPARE_DESCRIPTORS = 64  # for the spool's 17 files, the terminal, plugins and the libraries' own
SELECT_LIMIT = 1024  # select() fails on a descriptor from here up, so lower ones are left to other code
FS_IOC_GETVERSION = 0x80087601


class Owner(Protocol):
    deleted: bool


class Descriptors:
    """Raises the soft limit on descriptors as far as needed. At the hard limit, closes the file unused for longest."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.open: OrderedDict[Owner, io.FileIO] = OrderedDict()
        self.closed = False
        self._capacity = OPEN_FILES
        self._inodes: dict[str, dict[int, str]] = {}

    @property
    def full(self) -> bool:
        """Whether opening one more file would close another."""
        return len(self.open) >= self._capacity

    def add(self, owner: Owner, path: str) -> io.FileIO:
        with self.lock:
            while self.full:
                # A deleted file cannot be opened again, so it is the last to go.
                self.open.pop(next((each for each in self.open if not each.deleted), next(iter(self.open)))).close()
            handle = io.FileIO(path)
            if len(self.open) >= SPARE_DESCRIPTORS:
                handle = _above_select_limit(handle)
            self.open[owner] = handle
            # The system gives out the lowest free number, so the number tells how many the whole process has in use.
            if not _make_room_above(handle.fileno()):
                self._capacity = max(FEWEST_OPEN_FILES, len(self.open))
            return handle

    def make_room_for(self, others: int) -> None:
        """For this many pipes and sockets beside the files. macOS starts a process with room for 256 in all."""
        _make_room_above(len(self.open) + others)

    def path_of(self, folder: str, inode: int, *, afresh: bool) -> str | None:
        """What a closed file that has been renamed may be called. One listing serves a whole folder's rotation."""
        if afresh:
            with suppress(OSError), os.scandir(folder) as entries:
                self._inodes = {folder: {entry.inode(): entry.path for entry in entries}}
        return self._inodes.get(folder, {}).get(inode)

    def close(self) -> None:
        with self.lock:
            self.closed = True
            while self.open:
                self.open.popitem()[1].close()


def has_writer(handle: io.FileIO) -> bool | None:
    """Whether any process has the file open for writing. None where the system does not tell."""
    if sys.platform != "linux":
        return None
    try:  # Linux grants a read lease only on a file with no writer
        fcntl.fcntl(handle, fcntl.F_SETSIG, signal.SIGURG)  # the default signal for a broken lease would kill us
        fcntl.fcntl(handle, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        fcntl.fcntl(handle, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except BlockingIOError:
        return True
    except OSError:  # another user's file, or a file system without leases
        return None
    return False


def inode_generation(handle: io.FileIO) -> bytes | None:
    """What tells a file from a later one that is given the same inode, on file systems that keep count."""
    if sys.platform == "linux":
        with suppress(OSError):
            return fcntl.ioctl(handle, FS_IOC_GETVERSION, bytes(8))
    return None


def _make_room_above(number: int) -> bool:
    """Whether spare descriptors remain above this one, once the soft limit has been raised if need be."""
    if sys.platform == "win32":
        return number < SELECT_LIMIT
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    needed = number + SPARE_DESCRIPTORS
    if soft == resource.RLIM_INFINITY or needed < soft:
        return True
    if hard == resource.RLIM_INFINITY or soft < hard:
        wanted = 2 * max(needed, SELECT_LIMIT)
        with suppress(OSError, ValueError):  # macOS has a lower ceiling than it states
            soft = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
            resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))
            return needed < soft
    return False


def _above_select_limit(handle: io.FileIO) -> io.FileIO:
    """The same file under a high number, if the hard limit is so far up that the low ones can be done without."""
    if sys.platform != "win32" and _make_room_above(4 * SELECT_LIMIT):
        with suppress(OSError):
            moved = io.FileIO(fcntl.fcntl(handle, fcntl.F_DUPFD_CLOEXEC, SELECT_LIMIT))
            handle.close()
            return moved
    return handle
