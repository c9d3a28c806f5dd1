"""Hands runs of frames to the workers, and hands out again what fails."""

import contextlib
import math
from collections import deque
from collections.abc import Generator
from dataclasses import dataclass, replace
from typing import Any

import distributed

from unspeckle.farm import _worker


@dataclass(frozen=True)
class Outcome:
    """What one run settled. A failed frame that goes out again is not among its `frames`."""

    frames: list[dict[str, Any]]  # as in the command's report
    report: dict[str, Any]
    retried: list[int]


@dataclass(frozen=True)
class _Run:
    numbers: list[int]
    retries_left: int
    failed_on: frozenset[str] = frozenset()
    is_suspect: bool = False  # one frame, which may be what kills workers
    written_before: tuple[int, ...] = ()  # by the tries in which these frames failed
    overwrites: bool = False  # in spite of --skip-existing


def numbers_of(frames: list[dict[str, Any]], status: str) -> list[int]:
    return [frame["number"] for frame in frames if frame["status"] == status]


def default_run_length(frames: int, workers: int, temporal: bool) -> int:
    """Short runs balance the load and lose little with a worker. Long ones overlap reading and writing with denoising,
    and with `temporal` spread the cost of four neighbours."""
    runs_per_worker, most_runs = 4, 2000  # each run lists the output folder
    shortest, longest = (16, 32) if temporal else (1, 16)
    length = min(max(math.ceil(frames / (runs_per_worker * workers)), shortest), longest)
    return max(min(length, math.ceil(frames / workers)), math.ceil(frames / most_runs))


def dispatch(
    client: Any, job: _worker.Job, numbers: list[int], run_length: int, retries: int
) -> Generator[Outcome, None, None]:
    runs: dict[Any, _Run] = {}
    suspects: deque[_Run] = deque()
    finishing: Any = distributed.as_completed()  # type: ignore[no-untyped-call]

    def submit(run: _Run) -> None:
        # A worker that lacks a mount or a GPU would fail the frames again.
        others = sorted(set(client.nthreads()) - run.failed_on) if run.failed_on else []
        placement = {"workers": others, "allow_other_workers": True} if others else {}
        future = client.submit(_worker.denoise_run, job, run.numbers, run.overwrites, pure=False, **placement)
        runs[future] = run
        finishing.add(future)

    try:
        for first in range(0, len(numbers), run_length):
            submit(_Run(numbers[first : first + run_length], retries))
        for future in finishing:
            run = runs.pop(future)
            outcome, further_runs = _settle(run, future, job.radius)
            for further in further_runs:
                suspects.append(further) if further.is_suspect else submit(further)
            # Dask blames a worker's death on every task that it had queued, so only one that runs alone is convicted.
            if suspects and not runs:
                submit(suspects.popleft())
            yield outcome
    finally:
        if client.status == "running":
            with contextlib.suppress(OSError):  # a scheduler that is gone has nothing left to stop
                client.cancel(list(runs))
                client.run(_worker.end, job.key, on_error="ignore")


def _settle(run: _Run, future: Any, radius: int) -> tuple[Outcome, list[_Run]]:
    retries_left = run.retries_left
    try:
        report = future.result()
    except distributed.KilledWorker:
        report = {"error": "the workers that took it died"}  # as many as the scheduler allows
        if not run.is_suspect:
            return Outcome([], report, run.numbers), [replace(run, numbers=[n], is_suspect=True) for n in run.numbers]
        retries_left = 0
    except distributed.CancelledError:
        report, retries_left = {"error": "the scheduler was lost, or the run was cancelled there"}, 0
    except Exception as error:  # a worker without the package, for one
        report = {"error": f"{type(error).__name__}: {error}"}

    frames = report.get("frames") or [{"number": n, "status": "failed", "error": report["error"]} for n in run.numbers]
    frames = [frame | {"worker": report.get("worker")} for frame in frames]
    further_runs = []
    # What was blended without a frame that has now turned up would differ from a clean run's.
    written, failed = numbers_of(frames, "written"), numbers_of(frames, "failed")
    if spoiled := [old for old in sorted(run.written_before) if any(abs(old - new) <= radius for new in written)]:
        further_runs.append(_Run(spoiled, retries_left, overwrites=True))
    if failed and retries_left > 0:
        frames = [frame for frame in frames if frame["status"] != "failed"]
        failed_on = run.failed_on | {report.get("worker", "")}
        before = (*run.written_before, *written)
        further_runs.append(_Run(failed, retries_left - 1, failed_on, run.is_suspect, before, run.overwrites))
    return Outcome(frames, report, sorted(n for further in further_runs for n in further.numbers)), further_runs
