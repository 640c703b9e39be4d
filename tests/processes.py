"""Finding the processes that one Kin started, whoever their parent is now."""

import psutil


def processes_under(folder):
    found = psutil.process_iter(["cwd", "cmdline", "status"])
    return [
        one.info
        for one in found
        if one.info["status"] != psutil.STATUS_ZOMBIE
        and any(str(folder) in place for place in (one.info["cwd"] or "", *(one.info["cmdline"] or ())))
    ]
