"""Includes point only up the table of folders in docs/architecture.md."""

import re
import unittest
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

CORE = {"base", "options", "image", "model", "plan", "calibration"}
BACK_END = CORE | {"platform", "backend"}
ENGINE = BACK_END | {"engine"}
FRONT = CORE | {"platform", "files"}

# What each folder may include beside itself. A folder that is not listed counts as its parent.
ALLOWED: dict[str, set[str]] = {
    "base": set(),
    "options": {"base"},
    "image": {"base"},
    "model": {"base", "image"},
    "plan": {"base", "image", "model"},
    "calibration": {"base", "image", "model", "plan"},
    "platform": {"base"},
    "backend": BACK_END,
    "backend/codegen": BACK_END,
    "backend/wgsl": BACK_END | {"backend/codegen"},
    "backend/glsl": BACK_END | {"backend/codegen"},
    "backend/cpu": BACK_END,
    "backend/cuda": BACK_END,
    "backend/webgpu": BACK_END | {"backend/codegen", "backend/wgsl"},
    "engine": BACK_END,
    "shot": ENGINE,
    "devices": ENGINE | {"backend/cpu", "backend/cuda", "backend/webgpu"},
    "api": ENGINE | {"shot", "devices"},
    "files": {"base", "image", "platform"},
    "workflow": FRONT,
    "tools": FRONT | {"workflow"},
    "cli": FRONT | {"workflow", "tools"},
}
# Their work is the operating system's, and so belongs in platform/.
SYSTEM_HEADERS = re.compile(r"#include <((csignal|sys/.*)|(dlfcn|fcntl|fnmatch|pthread|sched|unistd|windows)\.h)>")


def folder_of(path: Path) -> str:
    return next((parent.as_posix() for parent in path.parents if parent.as_posix() in ALLOWED), path.parts[0])


def sources(folder: Path) -> Iterator[tuple[Path, str]]:
    for path in sorted(folder.rglob("*")):
        if path.suffix in {".h", ".cpp", ".cuh", ".cu"}:
            yield path.relative_to(folder), path.read_text(encoding="utf-8")


def included_folders(text: str) -> set[str]:
    return {folder_of(Path(name)) for name in re.findall(r'^\s*#\s*include "(.+/.+)"', text, re.MULTILINE)} - {"hwy"}


class Includes(unittest.TestCase):
    def test_point_only_up(self) -> None:
        wrong = []
        for path, text in sources(ROOT / "src"):
            own = folder_of(path)
            self.assertIn(own, ALLOWED, "a new folder needs its place in the table")
            wrong += [f"{path} includes {other}/" for other in included_folders(text) - ALLOWED[own] - {own}]
        self.assertEqual(wrong, [])

    def test_the_table_has_no_circle(self) -> None:
        order = list(ALLOWED)
        for place, (folder, allowed) in enumerate(ALLOWED.items()):
            self.assertLessEqual(allowed, set(order[: place + 1]), folder)

    def test_what_all_tests_share_needs_only_the_core(self) -> None:
        for path, text in sources(ROOT / "tests/support"):
            self.assertLessEqual(included_folders(text), CORE | {"support"}, path)

    def test_only_the_platform_calls_the_operating_system(self) -> None:
        users = {folder_of(path) for path, text in sources(ROOT / "src") if SYSTEM_HEADERS.search(text)}
        self.assertEqual(users, {"platform"})


if __name__ == "__main__":
    unittest.main()
