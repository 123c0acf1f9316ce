"""Timing for the benchmarks, which `make bench` runs each against a throwaway cluster."""

import statistics
import time
from collections.abc import Callable, Mapping
from typing import Any

import psycopg


def connect(**options: Any) -> psycopg.Connection[Any]:
    """An autocommit connection that prepares a statement only when asked to."""
    return psycopg.connect(**{"autocommit": True, "prepare_threshold": None, **options})


def measure(cases: Mapping[str, Callable[[], object]], rounds: int = 7,
            setup: Callable[[], object] | None = None, warmup: int = 1) -> dict[str, list[float]]:
    """Seconds per round for each case. setup runs before every call, untimed.

    Cases take turns, in rotating order, so that a change in the machine's load hits them alike.
    """
    names = list(cases)
    seconds: dict[str, list[float]] = {name: [] for name in names}
    for number in range(-warmup, rounds):
        first = number % len(names)
        for name in names[first:] + names[:first]:
            if setup:
                setup()
            start = time.perf_counter()
            cases[name]()
            if number >= 0:
                seconds[name].append(time.perf_counter() - start)
    return seconds


def report(title: str, seconds: Mapping[str, list[float]]) -> dict[str, float]:
    """Prints each case against the first; returns the medians of the per-round ratios."""
    baseline = next(iter(seconds.values()))
    width = max(map(len, seconds))
    medians = {}
    print(f"\n{title}")
    for name, times in seconds.items():
        ratios = [own / base for own, base in zip(times, baseline)]
        medians[name] = statistics.median(ratios)
        ratio = ("baseline" if times is baseline else
                 f"{medians[name]:.3g}x ({min(ratios):.3g} to {max(ratios):.3g})")
        print(f"  {name:<{width}} {statistics.median(times) * 1000:11.2f} ms  {ratio}", flush=True)
    return medians


def compare(title: str, cases: Mapping[str, Callable[[], object]],
            **options: Any) -> dict[str, float]:
    """measure, then report."""
    return report(title, measure(cases, **options))


def peak_memory_kb(connection: psycopg.Connection[Any]) -> int:
    """The backend's peak resident memory, which includes the shared buffers that it has touched."""
    with open(f"/proc/{connection.info.backend_pid}/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM:"))
