#!/usr/bin/env python3
"""Draws the reports of `unspeckle bench --json` as SVG: a row for each, and a column for each model.

Usage: chart.py REPORT... >chart.svg

Reports of one machine share a scale, and their files are named MACHINE.LABEL.json, with _ for a space.
"""

import itertools
import json
import sys
from dataclasses import dataclass
from html import escape
from pathlib import Path

MODELS = ("small", "base", "large")
LABEL_WIDTH, COLUMN_WIDTH, LONGEST_BAR, ROW_HEIGHT, MARGIN = 210, 215, 125, 24, 16
OURS, PEERS, INK = "#1f6fd0", "#a3a9b1", "#1f2328"


@dataclass
class Row:
    label: str
    colour: str
    milliseconds: dict[str, float]  # by model


def rows_of(path: Path) -> list[Row]:
    report = json.loads(path.read_text(encoding="utf-8-sig"))
    ours = {model["size"]: 1000 * model["median_seconds"] for model in report["models"]}
    rows = [Row(path.stem.partition(".")[2].replace("_", " "), OURS, ours)]
    if report["peer_version"]:
        peer = {model["size"]: 1000 * model["peer"]["median_seconds"] for model in report["models"]}
        rows.append(Row(f"OIDN {report['peer_version']}", PEERS, peer))
    return rows


def text(x: float, y: float, words: str, weight: str = "normal") -> str:
    return f'<text x="{x:.0f}" y="{y + 13:.0f}" font-weight="{weight}">{escape(words)}</text>'


def draw_panel(title: str, rows: list[Row], top: int) -> list[str]:
    rows = sorted(rows, key=lambda row: row.milliseconds["base"])
    shapes = [text(MARGIN, top, title, "bold")]
    shapes += [text(MARGIN, top + ROW_HEIGHT * i, row.label) for i, row in enumerate(rows, 1)]
    for column, model in enumerate(MODELS):
        left = LABEL_WIDTH + COLUMN_WIDTH * column
        slowest = max(row.milliseconds[model] for row in rows)
        shapes.append(text(left, top, model, "bold"))
        for i, row in enumerate(rows, 1):
            time, y = row.milliseconds[model], top + ROW_HEIGHT * i
            width = LONGEST_BAR * time / slowest
            shapes.append(f'<rect x="{left}" y="{y}" width="{width:.1f}" height="17" fill="{row.colour}"/>')
            decimals = 2 if time < 5 else 1 if time < 100 else 0
            shapes.append(text(left + width + 6, y, f"{time:,.{decimals}f} ms"))
    return shapes


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    shapes, top = [], MARGIN
    for machine, paths in itertools.groupby(sorted(map(Path, sys.argv[1:])), lambda path: path.stem.partition(".")[0]):
        rows = [row for path in paths for row in rows_of(path)]
        shapes += draw_panel(machine.replace("_", " "), rows, top)
        top += ROW_HEIGHT * (len(rows) + 1) + MARGIN
    size = f'width="{LABEL_WIDTH + COLUMN_WIDTH * len(MODELS)}" height="{top}"'
    print(f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="14" fill="{INK}">')
    print(f'<rect {size} fill="white"/>', *shapes, "</svg>", sep="\n")


if __name__ == "__main__":
    main()
