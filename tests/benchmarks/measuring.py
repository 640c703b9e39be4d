"""Taking times and memory, and printing a figure beside its target."""

import statistics
import time
from contextlib import suppress

import psutil

MB = 2**20
KB = 1000


class Times(list):
    """Seconds in, milliseconds out."""

    @property
    def median(self):
        return statistics.median(self) * 1000

    @property
    def p95(self):
        return statistics.quantiles(self, n=20, method="inclusive")[-1] * 1000

    def __str__(self):
        return f"median {self.median:,.1f} ms, p95 {self.p95:,.1f} ms, n={len(self)}"


async def seconds_of(call):
    began = time.perf_counter()
    await call()
    return time.perf_counter() - began


async def timed(call, repeats):
    return Times([await seconds_of(call) for _ in range(repeats)])


def family_memory(process):
    """In MB, with its descendants. Proportional where the system says, since the CLI's processes share their code."""
    total = 0
    for one in [process, *process.children(recursive=True)]:
        with suppress(psutil.Error):
            used = one.memory_full_info()
            total += getattr(used, "pss", used.rss)
    return total / MB


class Sheet:
    """Prints each figure as it comes, and remembers the misses."""

    def __init__(self):
        self.misses = []

    def note(self, what, figure):
        print(f"       {what:58} {figure}", flush=True)

    def check(self, what, figure, target, met):
        print(f"{'  ok' if met else 'MISS':6} {what:58} {figure}  [{target}]", flush=True)
        if not met:
            self.misses.append(f"{what}: {figure}  [{target}]")

    def at_most(self, what, value, limit, unit="", detail=""):
        figure = f"{value:,.{2 if value < 10 else 1}f} {unit}".strip() + (f" ({detail})" if detail else "")
        self.check(what, figure, f"at most {limit:g} {unit}".strip(), value <= limit)
