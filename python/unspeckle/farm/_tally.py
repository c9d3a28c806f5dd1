"""Gathers the runs' reports into one, and tells the user how the shot is going."""

import time
from collections import defaultdict
from datetime import timedelta
from typing import Any

from unspeckle import _native
from unspeckle.farm._dispatch import Outcome, numbers_of


class Tally:
    def __init__(self, frames: list[tuple[int, str, str]], console: _native.Console) -> None:
        self._console = console
        self._files = {number: {"number": number, "input": source, "output": out} for number, source, out in frames}
        self._settled: dict[int, dict[str, Any]] = {}
        self._skipped = 0
        self._picked: list[object] = []
        self._said: dict[str, dict[str, None]] = {"notes": {}, "warnings": {}}  # as ordered sets
        self._devices: dict[str, None] = {}
        self._start = time.monotonic()
        console.progress(0)

    def add(self, outcome: Outcome) -> None:
        report = outcome.report
        self._pass_on_messages(report)
        for frame in outcome.frames:
            self._settled[frame["number"]] = self._files[frame["number"]] | frame
            self._skipped += frame["status"] == "skipped"
        done, total = len(self._settled), len(self._files)
        for status, verb in [("skipped", "already done:"), ("written", "wrote"), ("failed", "gave up on")]:
            if numbers := numbers_of(outcome.frames, status):
                self._console.note(f"{verb} {_native.format_frames(numbers)} ({done} of {total}{self._time_left()})")
        if outcome.retried:
            self._console.note(f"trying again: {_native.format_frames(outcome.retried)}")
        self._console.progress(done / total)

    def finish(self) -> dict[str, Any]:
        """Names the frames that failed, by cause, and returns a report in the form of the command's."""
        frames = [self._settled[number] for number in sorted(self._settled)]
        self._judge_neighbours(frames)
        seconds = time.monotonic() - self._start
        written = len(numbers_of(frames, "written"))
        self._console.note(f"wrote {written} of {len(frames)} frames in {timedelta(seconds=round(seconds))}")
        report = {
            "frames": frames,
            "picked": self._picked,
            **{kind: list(messages) for kind, messages in self._said.items()},
            "device": ", ".join(self._devices),
            "seconds": seconds,
        }

        by_cause = defaultdict(list)
        for frame in frames:
            if frame["status"] == "failed":
                by_cause[frame["error"]].append(frame["number"])
        for cause, numbers in by_cause.items():
            self._console.error(f"frame{'s' if len(numbers) > 1 else ''} {_native.format_frames(numbers)}: {cause}")
        if failed := numbers_of(frames, "failed"):
            report["error"] = error = f"{len(failed)} of {len(frames)} frames failed: {_native.format_frames(failed)}"
            self._console.error(error)
        return report

    def _judge_neighbours(self, frames: list[dict[str, Any]]) -> None:
        neighbours = {frame["number"]: frame["neighbors"] for frame in frames if "neighbors" in frame}
        numbers = set(self._files).union(*neighbours.values())
        warning = _native.find_lonely_frames(numbers) or _native.find_lost_neighbours(numbers, neighbours)
        if neighbours and warning:
            self._pass_on_messages({"warnings": [warning]})

    def _pass_on_messages(self, report: dict[str, Any]) -> None:
        if "device" in report:
            self._devices[report["device"]] = None
        if not self._picked:
            self._picked = report.get("picked", [])
            for pick in report.get("picked", []):
                self._console.note("{role}: '{layer}' in '{file}' ({type}, taken as {meaning})".format_map(pick))
        for kind, said in self._said.items():
            for message in report.get(kind, []):
                if message not in said:
                    said[message] = None
                    self._console.warn(message) if kind == "warnings" else self._console.note(f"note: {message}")

    def _time_left(self) -> str:
        worked, left = len(self._settled) - self._skipped, len(self._files) - len(self._settled)
        if not worked or not left:
            return ""
        return f", {timedelta(seconds=round((time.monotonic() - self._start) * left / worked))} left"
