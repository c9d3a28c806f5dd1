#!/usr/bin/env python3
"""Draws the reports of `unspeckle bench --json` as SVG.

Usage: chart.py REPORT... >speed.svg
       chart.py REPORT --gains fast=DB default=DB >quality.svg

The first has a row for each report and a column for each model. Reports of one machine share a scale, and their files
are named MACHINE.LABEL.json, with _ for a space. The second sets quality against time, for a report with a peer. The
gains are over OIDN's base network, as `training.evaluate` measures them on renders that tuned nothing.
"""

import argparse
import itertools
import json
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

MODELS = {"fast": "fast", "default": "default", "small": "OIDN's small", "base": "OIDN's base", "large": "OIDN's large"}
LABEL_WIDTH, COLUMN_WIDTH, LONGEST_BAR, ROW_HEIGHT, MARGIN = 170, 155, 80, 24, 16
PLOT_LEFT, PLOT_TOP, PLOT_WIDTH, PLOT_HEIGHT = 80, 70, 620, 190
OURS, BORROWED, PEERS, GRID, INK = "#1f6fd0", "#8db8ec", "#a3a9b1", "#e3e6ea", "#1f2328"


@dataclass
class Row:
    label: str
    colour: str
    milliseconds: dict[str, float]  # by model


def read_report(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8-sig"))


def machine_of(path: Path) -> str:
    return path.stem.partition(".")[0].replace("_", " ")


def rows_of(path: Path) -> list[Row]:
    report = read_report(path)
    ours = {model["size"]: 1000 * model["median_seconds"] for model in report["models"]}
    rows = [Row(path.stem.partition(".")[2].replace("_", " "), OURS, ours)]
    if report["peer_version"]:
        shared = [model for model in report["models"] if model["peer"]["psnr"] is not None]
        peer = {model["size"]: 1000 * model["peer"]["median_seconds"] for model in shared}
        rows.append(Row(f"OIDN {report['peer_version']}", PEERS, peer))
    return rows


def text(x: float, y: float, words: str, weight: str = "normal", anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y + 13:.0f}" font-weight="{weight}" text-anchor="{anchor}">{escape(words)}</text>'


def duration(milliseconds: float) -> str:
    return f"{milliseconds:,.{2 if milliseconds < 5 else 1 if milliseconds < 100 else 0}f} ms"


def picture(width: int, height: int, shapes: list[str]) -> str:
    size = f'width="{width}" height="{height}"'
    start = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="14" fill="{INK}">'
    return "\n".join([start, f'<rect {size} fill="white"/>', *shapes, "</svg>"])


def draw_panel(title: str, rows: list[Row], top: int) -> list[str]:
    rows = sorted(rows, key=lambda row: row.milliseconds["base"])
    shapes = [text(MARGIN, top, title, "bold")]
    shapes += [text(MARGIN, top + ROW_HEIGHT * i, row.label) for i, row in enumerate(rows, 1)]
    slowest = max(time for row in rows for time in row.milliseconds.values())
    for column, (model, heading) in enumerate(MODELS.items()):
        left = LABEL_WIDTH + COLUMN_WIDTH * column
        times = {i: row.milliseconds[model] for i, row in enumerate(rows, 1) if model in row.milliseconds}
        if times:
            shapes.append(text(left, top, heading, "bold"))
        for i, time in times.items():
            y, width = top + ROW_HEIGHT * i, LONGEST_BAR * time / slowest
            shapes.append(f'<rect x="{left}" y="{y}" width="{width:.1f}" height="17" fill="{rows[i - 1].colour}"/>')
            shapes.append(text(left + width + 6, y, duration(time)))
    return shapes


def draw_speed(reports: list[Path]) -> str:
    shapes, top = [], MARGIN
    for machine, paths in itertools.groupby(sorted(reports), machine_of):
        rows = [row for path in paths for row in rows_of(path)]
        shapes += draw_panel(machine, rows, top)
        top += ROW_HEIGHT * (len(rows) + 1) + MARGIN
    return picture(LABEL_WIDTH + COLUMN_WIDTH * len(MODELS), top, shapes)


def draw_quality(path: Path, gains: dict[str, float]) -> str:
    (ours, peer), report = rows_of(path), read_report(path)
    slowest = peer.milliseconds["base"]
    points = [(f"Unspeckle {name}", OURS, ours.milliseconds[name], gain) for name, gain in gains.items()]
    points += [("OIDN's network in Unspeckle", BORROWED, ours.milliseconds["base"], 0), (peer.label, PEERS, slowest, 0)]
    ticks = range(min(0, int(5 * min(gains.values()) - 1) + 1), int(5 * max(gains.values())) + 2)  # fifths of a dB

    def place(milliseconds: float, gain: float) -> tuple[float, float]:
        rise = (5 * gain - ticks[0]) / (ticks[-1] - ticks[0])
        return PLOT_LEFT + PLOT_WIDTH * milliseconds / slowest / 1.15, PLOT_TOP + PLOT_HEIGHT * (1 - rise)

    title = f"Quality over OIDN's, and time for {report['width']}x{report['height']} on {machine_of(path)}"
    shapes = [text(MARGIN, MARGIN, title, "bold")]
    for tick in ticks:
        y = place(0, tick / 5)[1]
        shapes.append(f'<path d="M{PLOT_LEFT} {y:.0f}h{PLOT_WIDTH}" stroke="{GRID}"/>')
        shapes.append(text(PLOT_LEFT - 8, y - 8, f"{tick / 5:+.1f} dB" if tick else "0", anchor="end"))
    for label, colour, time, gain in points:
        x, y = place(time, gain)
        shapes.append(f'<circle cx="{x:.0f}" cy="{y:.0f}" r="7" fill="{colour}"/>')
        figures = duration(time) + (f", {slowest / time:.1f} times as fast" if time != slowest else "")
        x, y, anchor = (x + 12, y - 16, "start") if gain else (x, y + 10, "middle")
        shapes += [text(x, y, label, "bold", anchor), text(x, y + 17, figures, anchor=anchor)]
    return picture(PLOT_LEFT + PLOT_WIDTH + MARGIN, PLOT_TOP + PLOT_HEIGHT + 60, shapes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("reports", nargs="+", type=Path)
    parser.add_argument("--gains", nargs="+", metavar="MODEL=DB")
    arguments = parser.parse_args()
    if not arguments.gains:
        print(draw_speed(arguments.reports))
        return
    gains = {name: float(gain) for name, _, gain in (pair.partition("=") for pair in arguments.gains)}
    print(draw_quality(arguments.reports[0], gains))


if __name__ == "__main__":
    main()
