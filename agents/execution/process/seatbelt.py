"""The sandbox on macOS: a profile for `sandbox-exec`, where the last rule that matches decides.

macOS can only allow and deny. It gives a sandbox no loopback, /tmp or home of its own, so the rest stands in for those.
"""

import contextlib
import os
import re
import socket
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from agents.execution.process.policy import PathAccess, Policy
from storage.errors import KinError

PROXY_PORTS = range(29400, 29464)
"""Each sandbox's proxy listens on one of these, and no sandbox may reach another's."""

# No keychain, preferences, pasteboard, launch services or Apple events: each reads or runs things outside the sandbox.
# trustd is open although it fetches addresses that a certificate names, because pip and Go verify TLS through it.
# The system's own curl and git ask TrustEvaluationAgent instead.
# The two fcntls change a file through a read-only descriptor, and `deny default` does not cover them.
_BASE = """\
(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal (target same-sandbox))
(allow process-info* (target same-sandbox))
(allow sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow sysctl-write (sysctl-name "kern.grade_cputype") (sysctl-name "kern.tcsm_enable"))
(allow ipc-posix-sem ipc-posix-shm ipc-sysv-sem ipc-sysv-shm pseudo-tty iokit-get-properties)
(allow mach-priv-task-port (target same-sandbox))
(allow mach-register mach-lookup
  (global-name-regex #"^(org[.]chromium|com[.]google)[.].*(MachPortRendezvousServer|child_port_handshake)"))
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.system.notification_center")
  (global-name "com.apple.system.logger")
  (global-name "com.apple.logd")
  (global-name "com.apple.fonts")
  (global-name "com.apple.FontObjectsServer")
  (global-name "com.apple.PowerManagement.control")
  (global-name "com.apple.trustd.agent")
  (global-name "com.apple.TrustEvaluationAgent")
  (global-name "com.apple.bsd.dirhelper"))
(deny system-fcntl (fcntl-command 80 110))
(allow file-read*)
(deny file-read* (subpath "/Volumes") (subpath "/private/var/folders"))
(allow file-write-data file-ioctl
  (literal "/dev/null") (literal "/dev/zero") (literal "/dev/dtracehelper")
  (subpath "/dev/fd"))
(deny file-read* (regex #"^/dev/ttys"))
(allow file-read* file-write* file-ioctl (literal "/dev/ptmx") (literal "/dev/tty")
  (require-all (regex #"^/dev/ttys") (extension "com.apple.sandbox.pty")))
(allow system-socket (socket-domain AF_UNIX) (require-all (socket-domain AF_SYSTEM) (socket-protocol 2)))
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))"""

_NETWORK = """\
(allow system-socket)
(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow file-read* (literal "/private/var/run/resolv.conf"))
(allow mach-lookup
  (global-name "com.apple.dnssd.service")
  (global-name "com.apple.networkd")
  (global-name "com.apple.ocspd")
  (global-name "com.apple.trustd")
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration"))"""


# The system's mktemp prefers the user's shared temporary folder, which is hidden, to TMPDIR.
_MKTEMP = """\
#!/bin/sh
for word; do
  case $word in -t|-*[dqu]t) exec /usr/bin/mktemp -p "$TMPDIR" "$@";; -*) ;; *) exec /usr/bin/mktemp "$@";; esac
done
exec /usr/bin/mktemp "$@" "$TMPDIR/tmp.XXXXXXXXXX"
"""


def profile(policy: Policy, open_ports: Iterable[int] = (), busy: Iterable[int] = ()) -> str:
    """`busy` are the ports that the machine's own programs listen on."""
    rules = policy.rules()
    lines = [_BASE, *(line for path, access in rules for line in _rule(path, access))]
    # Resolving a path needs the metadata of each parent folder, which does not reveal the folder's contents.
    shown = [*policy.toolchains, *(path for path, access in rules if access is not PathAccess.HIDDEN)]
    above = sorted({folder for path in shown for folder in (path, *path.parents)})
    lines += [f"(allow file-read-metadata (literal {_quote(folder)}))" for folder in above]
    lines += [_NETWORK] if policy.network else []
    closed = {*PROXY_PORTS, *(() if policy.network else busy)} - set(open_ports)
    return "\n".join([*lines, *(f'(deny network-outbound (remote ip "localhost:{port}"))' for port in sorted(closed))])


def busy_ports() -> set[int]:
    """The ports that are listened on now. It blocks: call it in a thread."""
    listing = subprocess.run(["/usr/sbin/netstat", "-an", "-p", "tcp"], capture_output=True, text=True).stdout
    return set(map(int, re.findall(r"\.(\d+)\s+\*\.\*\s+LISTEN", listing)))


def proxy_listener() -> socket.socket:
    for port in PROXY_PORTS:
        with contextlib.suppress(OSError):
            return socket.create_server(("127.0.0.1", port))
    raise KinError(
        "No port from {first} to {last} is free for a sandbox's proxy.", first=PROXY_PORTS[0], last=PROXY_PORTS[-1]
    )


def variables(home: Path, tmp: Path) -> dict[str, str]:
    """Java and Chromium ask the system for these folders, and not HOME or TMPDIR."""
    # Java would also connect to ::ffff:127.0.0.1, which macOS does not count as localhost.
    java = f"-Duser.home={home} -Djava.io.tmpdir={tmp} -Djava.net.preferIPv4Stack=true"
    return {"HOME": str(home), "MAC_CHROMIUM_TMPDIR": str(tmp), "JAVA_TOOL_OPTIONS": java}


def fill_home(home: Path, commands: Path, toolchains: Mapping[Path, Path]) -> None:
    """Fills a stand-in for the owner's home, where a missing file is not an error as a forbidden one is."""
    for path, real in toolchains.items():
        with contextlib.suppress(ValueError, OSError):
            link = home / path.relative_to(Path.home())
            if not any(map(os.path.islink, link.parents)):
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(real)
    (commands / "mktemp").write_text(_MKTEMP)
    (commands / "mktemp").chmod(0o755)


def _rule(path: Path, access: PathAccess) -> Iterator[str]:
    where = f"(subpath {_quote(path)})"
    yield f"({'deny' if access is PathAccess.HIDDEN else 'allow'} file-read* {where})"
    verb = "allow" if access is PathAccess.WRITE else "deny"
    yield f"({verb} file-write* {where})"
    if access is PathAccess.WRITE:
        yield f"(deny file-write-unlink (literal {_quote(path)}))"  # Or a link could take the folder's place.
        yield f"(allow network-bind network-inbound (local unix-socket {where}))"
        yield f"(allow network-outbound (remote unix-socket {where}))"


def _quote(path: Path) -> str:
    return '"' + str(path).replace("\\", "\\\\").replace('"', '\\"') + '"'
