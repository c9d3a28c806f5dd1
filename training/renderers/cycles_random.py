"""Random Cycles scenes, for training. Each follows from its seed alone."""

import colorsys
import math
from random import choice, randint, random, uniform
from typing import Any

from training.renderers import blender_kit as kit

TEXTURES = ("Noise", "Noise", "Voronoi", "Wave", "Checker", "Brick", "Magic")
SHAPES = ("uv_sphere", "cube", "cube", "torus", "monkey", "cone", "cylinder", "ico_sphere")


def log_uniform(low: float, high: float) -> float:
    return math.exp(uniform(math.log(low), math.log(high)))


def color(darkest: float = 0.08, vivid: float = 1) -> kit.Triple:
    return colorsys.hsv_to_rgb(random(), vivid * random() ** 1.5, uniform(darkest, 0.9))


def place(reach: float, low: float, high: float) -> kit.Triple:
    return uniform(-reach, reach), uniform(-reach, reach), uniform(low, high)


def opaque(**inputs: float) -> Any:
    paint = (choice(TEXTURES), log_uniform(1, 20), color()) if random() < 0.5 else None
    bump = (choice(TEXTURES[:4]), log_uniform(3, 30), log_uniform(0.1, 1)) if random() < 0.25 else None
    return kit.material(color(0.2), choice((log_uniform(0.02, 0.4), uniform(0.3, 0.9))), paint, bump, **inputs)


def any_material() -> Any:
    kind = random()
    if kind < 0.13:
        return kit.material(color(0.85, 0.5), choice((0, 0, 0.03, 0.2)), transmission=1)
    if kind < 0.33:
        return opaque(metallic=1)
    if kind < 0.39:
        return kit.material(color(0.5), 0.35, subsurface=log_uniform(0.03, 0.4))
    if kind < 0.44:
        return kit.material(color(0.8), emission_strength=log_uniform(1, 20))
    if kind < 0.47:
        return kit.haze(log_uniform(0.5, 5), color(0.6))
    return opaque(clearcoat=choice((0, 0, 1)))


def add_bars() -> None:
    """Railings, slats or stairs: a row of things that are often thinner than a pixel."""
    surface, kind, count = any_material(), choice(("cylinder", "cube")), randint(6, 30)
    x, y, z = place(1.8, 0.3, 1.2)
    thickness, length, turn = log_uniform(0.004, 0.05), log_uniform(0.3, 1.2), uniform(0, 6.3)
    is_upright, spacing = random() < 0.5, thickness * uniform(3, 12)
    run, rise = (spacing, choice((0, 0, spacing / 2))) if is_upright else (choice((0, spacing)), spacing)
    for i in range(count):
        at = x + i * run * math.cos(turn), y + i * run * math.sin(turn), z + i * rise
        kit.shape(kind, surface, at, (thickness, thickness, length), (0 if is_upright else math.pi / 2, 0, turn))


def add_clutter() -> None:
    """Many small things, and so many small highlights and shadows."""
    kinds, surfaces = [choice(SHAPES) for _ in range(2)], [any_material() for _ in range(4)]
    size, reach, is_floating = log_uniform(0.03, 0.18), uniform(0.7, 2.2), random() < 0.3
    for _ in range(randint(15, 60)):
        at = place(reach, size, 1.8 if is_floating else size)
        kit.shape(choice(kinds), choice(surfaces), at, size * uniform(0.6, 1.2), (0, 0, uniform(0, 6)))


def add_fur() -> kit.Triple:
    size = uniform(0.25, 0.6)
    at, tint = place(1, size * 1.4, size * 1.4), color(0.25)
    fibre = choice((kit.hair_material(tint), kit.hair_material(tint), kit.material(tint)))
    thing = kit.shape(choice(("uv_sphere", "monkey", "torus")), kit.material(tint), at, size)
    kit.grow_hair(thing, fibre, randint(1500, 7000), uniform(0.08, 0.4), log_uniform(0.003, 0.012), random() / 20)
    return at


def furnish() -> None:
    for add, probability in ((add_bars, 0.35), (add_bars, 0.1), (add_clutter, 0.3)):
        if random() < probability:
            add()
    for _ in range(randint(3, 10)):
        kind, surface, size = choice(SHAPES), any_material(), log_uniform(0.12, 0.7)
        extent = choice((size, (size * log_uniform(0.05, 1), size * log_uniform(0.05, 1), size * 2)))
        x, y, z = place(1.7, size, choice((size, 1.6)))
        step, rotation = place(0.4, 0, 0), (choice((0, uniform(0, 3))), 0, uniform(0, 6))
        for copy in range(choice((1, 1, 1, randint(3, 9)))):
            thing = kit.shape(kind, surface, (x + step[0] * copy, y + step[1] * copy, z), extent, rotation)
        if random() < 0.03:
            kit.move(thing, place(0.8, -0.3, 0.3), place(0.5, 0, 0))
    for _ in range(randint(1, 4) if random() < 0.2 else 0):
        kit.leaves(opaque(), place(1.8, 0.6, 1.8), uniform(0.4, 1.2), randint(300, 4000), log_uniform(0.02, 0.08))


def light(indoors: bool) -> None:
    for _ in range(randint(1, 3) if indoors else randint(0, 2)):
        kind = choice(("AREA", "AREA", "POINT", "SPOT"))
        power = log_uniform(30, 250) * (4 if kind == "SPOT" else 1)
        kit.lamp(kind, power, place(2.4, 1.5, 2.6), log_uniform(0.03, 1), color(0.85, 0.6), place(1, 0, 0.5))
    if random() < 0.12:
        for _ in range(randint(3, 12)):
            bulb = kit.material(color(0.85), emission_strength=log_uniform(10, 200))
            kit.shape("ico_sphere", bulb, place(2.6, 0.2, 2.4), log_uniform(0.02, 0.08))
    sky = random()
    if sky < 0.35:
        kit.daylight(uniform(0.1, 1.2), uniform(0, 6.3), 0.1)
    elif sky < 0.55:
        kit.patterned_sky(choice(TEXTURES), log_uniform(1, 10), color(), color())
    else:
        kit.plain_sky([channel * log_uniform(0.01, 1) for channel in color(0.5, 0.5)])
        if random() < 0.6:
            kit.lamp("SUN", log_uniform(1, 8), (4, uniform(-4, 4), uniform(1, 6)), log_uniform(0.01, 0.3))


def light_a_stage() -> None:
    for _ in range(randint(1, 4)):
        beam = kit.lamp("SPOT", log_uniform(300, 1500), place(2.4, 2, 2.6), 0.04, color(0.9), place(1.2, 0, 0))
        beam.spot_size = uniform(0.3, 1)


def build(seed: int) -> None:
    scene = kit.start_scene(seed)
    indoors, has_window, is_hazy = random() < 0.5, random() < 0.6, random() < 0.09
    if indoors:
        window = (uniform(0.5, 2.4), log_uniform(0.07, 1)) if has_window else None
        kit.room(opaque(), choice((opaque(), kit.material(color(0.6, 0.3), 0.8))), 3, 2.8, window)
    else:
        kit.ground(opaque(), log_uniform(4, 40))
        scene.render.film_transparent = random() < 0.2
        if random() < 0.25:
            kit.grass(opaque(), 3, randint(2000, 12000), log_uniform(0.1, 0.5), log_uniform(0.005, 0.03))
    furnish()
    target = add_fur() if random() < 0.14 else place(0.7, 0.3, 1)
    if is_hazy and random() < 0.4:
        light_a_stage()
    else:
        light(indoors)
    if is_hazy:
        kit.box(kit.haze(log_uniform(0.02, 0.2)), (-2.9, -2.9, 0.01), (2.9, 2.9, 2.7))
    faces_window = indoors and has_window and random() < 0.5
    turn, distance = math.pi + uniform(-1, 1) * (0.8 if faces_window else math.pi), 2.8 if indoors else uniform(3, 7)
    eye = distance * math.cos(turn), distance * math.sin(turn), uniform(0.4, 2.4)
    lens = log_uniform(20, 80)
    view = kit.camera(eye, target, lens, log_uniform(0.3, 2) * lens / 50 if random() < 0.25 else None)
    if random() < 0.05:
        kit.move(view, place(0.3, 0, 0))
    if random() < 0.35:
        scene.cycles.sampling_pattern = "SOBOL"
    scene.cycles.sample_clamp_indirect = choice((10, 10, 10, 0))
