"""Runs one program with an allow-listed environment, and ends all it started when it or Kin ends.

This is a script, run by `python -I -S` before every agent and command, so it imports next to nothing.
"""

import os
import select
import signal
import sys
import threading
import time

PROGRAM = "KIN_LAUNCH_PROGRAM"
KEEP = "KIN_LAUNCH_KEEP"
MARK = "KIN_LAUNCH_MARK"
LEAVE = "KIN_LAUNCH_LEAVE"
LOW_PRIORITY = "KIN_LAUNCH_YIELD"
JOURNAL = "KIN_LAUNCH_JOURNAL"

GRACE_SECONDS = 1.0
LEFTOVER_GRACE_SECONDS = 0.1
LAST_OUTPUT_SECONDS = 1.0
RESPONSE_SECONDS = 5.0
NICENESS = 5
_REQUESTED = (b'"subtype":"init"', b'"status":"requesting"')
_RESPONDED = (b'"type":"message_start"', b'"type":"assistant"', b'"type":"result"')
_PR_SET_CHILD_SUBREAPER = 36
_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


def main() -> int:
    kin = int(os.environ[MARK].partition(" ")[0])
    if os.getpgrp() != os.getpid():
        os.setsid()  # The launcher must survive a signal to Kin's process group, to clean up.
        if os.environ.get(LOW_PRIORITY):
            _lower_priority()
    signals = _signal_pipe()
    _adopt_orphans()
    if os.getppid() != kin:
        return 1
    unanswered = threading.Event()
    if not (journal := os.environ.get(JOURNAL)):
        return _run(kin, signals, unanswered)
    relay = _relay_output(journal, unanswered)
    code = _run(kin, signals, unanswered)
    os.close(1)
    relay.join(LAST_OUTPUT_SECONDS)
    return code


def _run(kin: int, signals: int, unanswered: threading.Event) -> int:
    program = os.environ[PROGRAM]
    try:
        child = os.posix_spawnp(
            program,
            [program, *sys.argv[1:]],
            _environment(),
            setpgroup=0,
            setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),  # Python ignores these, and programs expect not to.
        )
    except OSError as error:
        print(f"{program}: {error.strerror}", file=sys.stderr)
        return 127 if isinstance(error, FileNotFoundError) else 126
    code = _wait(child, kin, signals, unanswered)
    if code is None:
        _end_descendants(child, GRACE_SECONDS)
        return 128 + signal.SIGTERM
    if not os.environ.get(LEAVE):
        _end_descendants(child, LEFTOVER_GRACE_SECONDS)
    return code


def _relay_output(journal: str, unanswered: threading.Event) -> threading.Thread:
    """Redirects standard output to the journal first and then to Kin, until it is closed."""
    targets = [os.open(journal, os.O_WRONLY | os.O_CREAT, 0o600), os.dup(1)]
    reader, writer = os.pipe()
    os.dup2(writer, 1)
    os.close(writer)
    relay = threading.Thread(target=_copy, args=(reader, targets, unanswered), daemon=True)
    relay.start()
    return relay


def _copy(source: int, targets: list[int], unanswered: threading.Event) -> None:
    """Copies to every target, dropping any that fails: a full disk or a dead Kin must not stop the other copy.

    `unanswered` is set from when the Claude CLI reports a request until it reports the beginning of the response.
    """
    recent = b""
    while chunk := os.read(source, 2**16):
        for target in tuple(targets):
            try:
                rest = chunk
                while rest:
                    rest = rest[os.write(target, rest) :]
            except OSError:
                targets.remove(target)
        recent = recent[-len(_RESPONDED[0]) :] + chunk
        requested, responded = max(map(recent.rfind, _REQUESTED)), max(map(recent.rfind, _RESPONDED))
        if requested > responded:
            unanswered.set()
        elif responded >= 0:
            unanswered.clear()


def _lower_priority() -> None:
    """Lowers the priority of the process and of its session, since Linux may share CPU between sessions first."""
    try:
        niceness = os.nice(NICENESS)
        with open("/proc/self/autogroup", "w") as group:  # noqa: PTH123
            group.write(str(max(niceness, 0)))
    except OSError:
        return


def _environment() -> dict[str, str]:
    names = set(os.environ[KEEP].split("="))  # No variable's name can contain "=".
    prefixes = tuple(name[:-1] for name in names if name.endswith("*"))
    return {name: value for name, value in os.environ.items() if name in names or name.startswith(prefixes)}


def _signal_pipe() -> int:
    """A pipe that receives the number of each signal."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
    for number in (*_STOP_SIGNALS, signal.SIGCHLD):
        signal.signal(number, lambda *_: None)
    return reader


def _adopt_orphans() -> None:
    """Makes the launcher a subreaper, so that daemons which leave their parent become its children."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _wait(child: int, kin: int, signals: int, unanswered: threading.Event) -> int | None:
    """The program's exit code as a shell gives it, or None when it has to be stopped.

    A request is billed once it is sent, but only its response says for what. So when Kin has died, a response gets a
    moment to begin.
    """
    deadline = None
    while True:
        if os.getppid() != kin:
            deadline = deadline or time.monotonic() + RESPONSE_SECONDS
            if not unanswered.is_set() or time.monotonic() > deadline:
                return None
        received = os.read(signals, 256) if select.select([signals], [], [], 0.01 if deadline else 0.2)[0] else b""
        if any(number in _STOP_SIGNALS for number in received):
            return None
        codes, _ = _reap()
        if child in codes:
            return codes[child] if codes[child] >= 0 else 128 - codes[child]


def _reap() -> tuple[dict[int, int], bool]:
    """The exit codes of children that ended, and whether any child is left."""
    codes: dict[int, int] = {}
    while True:
        try:
            pid, status = os.waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            return codes, False
        if not pid:
            return codes, True
        codes[pid] = os.waitstatus_to_exitcode(status)


def _end_descendants(group: int, grace: float) -> None:
    kill_at = time.monotonic() + grace
    alive = _descendants(group, set())
    _signal(alive, signal.SIGTERM)
    while alive and time.monotonic() < kill_at + 0.6:
        time.sleep(0.01)
        alive = _descendants(group, alive)
        if time.monotonic() >= kill_at:
            _signal(alive, signal.SIGKILL)
    _reap()


def _signal(pids: set[int], number: int) -> None:
    for pid in pids:
        try:
            os.kill(pid, number)
        except OSError:
            continue


def _descendants(group: int, known: set[int]) -> set[int]:
    """The launcher's live descendants. macOS has no subreaper, so the program's group and `known` pids count too."""
    if not _reap()[1] and sys.platform == "linux":
        return set()
    table = _processes()
    found = {os.getpid()} | {pid for pid, _, its_group in table if its_group == group or pid in known}
    while more := {pid for pid, parent, _ in table if parent in found} - found:
        found |= more
    return found - {os.getpid()}


def _processes() -> list[tuple[int, int, int]]:
    """The id, parent and group of every process."""
    if sys.platform == "linux":
        return [row for name in os.listdir("/proc") if name.isdigit() and (row := _stat(name))]  # noqa: PTH208
    import subprocess

    argv = ["/bin/ps", "-axo", "pid=,ppid=,pgid="]
    with subprocess.Popen(argv, stdout=subprocess.PIPE) as ps:
        rows = [line.split() for line in ps.communicate()[0].splitlines()]
    return [(int(pid), int(parent), int(group)) for pid, parent, group in rows if int(pid) != ps.pid]


def _stat(pid: str) -> tuple[int, int, int] | None:
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:  # noqa: PTH123
            _, parent, group = file.read().rpartition(b")")[2].split()[:3]
    except (OSError, ValueError):
        return None
    return int(pid), int(parent), int(group)


if __name__ == "__main__":
    sys.exit(main())
