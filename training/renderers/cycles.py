"""Renders scenes with Cycles. Written for Debian's Blender 3.4, whose Python is the system's.

blender -b --factory-startup -P training/renderers/cycles.py -- training|tuning|judging|splatted FOLDER [--count N]
"""

import sys
import tempfile
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))  # Blender runs this file as a script

from training import exr  # noqa: E402
from training.renderers import blender_kit, cycles_random, cycles_staged, plan, splat  # noqa: E402

PASSES = (("Combined", "RGB"), ("Denoising Albedo", "RGB"), ("Denoising Normal", "XYZ"))
CHANNELS = [f"ViewLayer.{name}.{letter}" for name, letters in PASSES for letter in letters]


def render(name: str, takes: plan.Plan, folder: Path, splatted: bool = False) -> None:
    scene, factor = bpy.context.scene, splat.FACTOR if splatted else 1
    scene.render.resolution_x, scene.render.resolution_y = takes.width * factor, takes.height * factor
    scene.render.image_settings.file_format = "OPEN_EXR_MULTILAYER"
    scene.view_layers[0].cycles.denoising_store_passes = True
    scene.render.use_persistent_data = True  # preparing a scene often takes longer than a take of it
    if splatted:
        scene.cycles.pixel_filter_type = "BOX"
    with tempfile.TemporaryDirectory() as scratch:
        scene.render.filepath = f"{scratch}/take.exr"
        for seed, (path, samples) in enumerate(takes.takes(folder, name)):
            scene.cycles.seed, scene.cycles.samples = seed, splat.samples_to_render(samples) if splatted else samples
            scene.update_tag()  # or the kept scene keeps its seed and samples too
            bpy.ops.render.render(write_still=True)
            pixels = exr.read_channels(Path(scene.render.filepath), CHANNELS)
            exr.write_render(path, splat.splat(pixels, samples) if splatted else pixels)


def main() -> None:
    staged = {"tuning": cycles_staged.TUNING, "judging": cycles_staged.JUDGING, "splatted": cycles_staged.SPLATTED}
    arguments = plan.parse_arguments(["training", *staged], sys.argv[sys.argv.index("--") + 1 :])
    if arguments.use == "training":
        for seed in range(arguments.count):
            if not plan.is_rendered(arguments.folder, name := f"cycles-{seed:04}"):
                cycles_random.build(seed)
                render(name, plan.training_plan(seed), arguments.folder)
        return
    for build in staged[arguments.use]:
        if not plan.is_rendered(arguments.folder, name := build.__name__):
            blender_kit.start_scene(name)
            build()
            render(name, plan.STAGED, arguments.folder, splatted=arguments.use == "splatted")


main()
