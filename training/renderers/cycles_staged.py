"""Cycles scenes that never train. Those in TUNING may guide choices; those in JUDGING only give the final figures."""

import math
from random import choice, uniform

import bpy

from training.renderers import blender_kit as kit
from training.renderers.blender_kit import UPRIGHT, box, camera, ground, lamp, material, shape

WHITE, WARM, COOL = (0.78, 0.77, 0.74), (1, 0.7, 0.4), (0.5, 0.7, 1)
OAK, WALNUT, LEAF = (0.5, 0.3, 0.13), (0.2, 0.1, 0.04), (0.1, 0.3, 0.04)
PAINTS = ((0.7, 0.08, 0.05), (0.08, 0.25, 0.6), (0.8, 0.6, 0.1), (0.1, 0.45, 0.25), WHITE, (0.05, 0.05, 0.06))


def table(x: float, y: float, half: float, height: float) -> None:
    wood = material(OAK, 0.3, ("Wave", 3, WALNUT))
    box(wood, (x - half, y - half * 0.6, height - 0.05), (x + half, y + half * 0.6, height))
    for dx, dy in ((-1, -1), (-1, 1), (1, -1), (1, 1)):
        shape("cylinder", wood, (x + dx * half * 0.9, y + dy * half * 0.5, height / 2), (0.025, 0.025, height / 2))


def office() -> None:
    kit.room(material((0.3, 0.32, 0.36), 0.9, ("Noise", 40, (0.2, 0.2, 0.22))), material(WHITE), 3, 2.7, (1.6, 0.14))
    for x, y in ((-1, 1.5), (1.2, 1), (0.3, -0.6)):
        table(x, y, 0.7, 0.75)
        box(material(COOL, emission_strength=1.5), (x - 0.25, y, 0.85), (x + 0.25, y + 0.02, 1.15))
    kit.plain_sky((2, 2.4, 3))
    lamp("SUN", 9, (5, -2, 2.5), 0.01, (1, 0.9, 0.75))
    camera((-2.4, -2.6, 1.5), (0.8, 1, 0.9), 24)


def plush() -> None:
    ground(material((0.5, 0.55, 0.6)))
    head = shape("monkey", material(WALNUT), (0, 0, 0.75), 0.7, (0, 0, 0.4))
    kit.grow_hair(head, material((0.75, 0.5, 0.25)), 9000, 0.14, 0.005, 0.01)
    kit.plain_sky((0.25, 0.25, 0.3))
    lamp("AREA", 250, (-2, -2.5, 3), 1)
    camera((0.3, -3.6, 1.2), (0, 0, 0.7), 50)


def harbour() -> None:
    ground(material((0.01, 0.04, 0.06), 0.04, bump=("Noise", 2.5, 0.8)), 80)
    for i in range(14):
        shape("cylinder", material(WALNUT, 0.8), (-1.5 + i % 2 * 1.2, i // 2 * 1.3, 0.3), (0.07, 0.07, 0.7))
    box(material(OAK, 0.7, ("Brick", 2, WALNUT)), (-1.6, -0.3, 0.6), (-0.2, 8, 0.68))
    shape("uv_sphere", material(PAINTS[0], 0.3), (1.3, 1.5, 0.1), 0.35)
    kit.daylight(0.15, 0.6, 0.12)
    camera((1.2, -3.5, 1.5), (0, 2, 0.7), 32)


def billiards() -> None:
    ground(material((0.02, 0.25, 0.08), 0.9, bump=("Noise", 60, 0.4)))
    for i in range(16):
        ball = shape("uv_sphere", material(PAINTS[i % 6], 0.05), (uniform(-1.6, 1.6), uniform(-1, 3), 0.2), 0.2)
        if i % 3 == 0:
            kit.move(ball, (uniform(-1, 1), uniform(-0.6, 0.6), 0))
    for x in (-1.5, 1.5):
        lamp("AREA", 70, (x, 1, 2.5), 0.5, (1, 0.9, 0.8), (x, 1, 0))
    camera((0, -3, 1.1), (0, 0.3, 0.2), 45, 0.7)


def stage() -> None:
    ground(material((0.1, 0.1, 0.1), 0.2))
    box(kit.haze(0.09), (-4, -2, 0.01), (4, 4, 4))
    for i, color in enumerate((WARM, COOL, (1, 0.2, 0.5))):
        lamp("SPOT", 1500, (i * 2.5 - 2.5, 1.5, 3.8), 0.05, color, (1 - i, 0, 0)).spot_size = 0.45
        shape(("cone", "monkey", "torus")[i], material(WHITE, 0.3, metallic=i % 2), (i * 1.3 - 1.3, 0, 0.5), 0.5)
    camera((0, -6, 1.4), (0, 0, 1.4), 35)


def backdrop() -> None:
    ground(material(WHITE, 0.7))
    shape("plane", material(WHITE, 0.7), (0, 3, 0), 20, UPRIGHT)
    shape("torus", material((0.95, 0.65, 0.5), 0.12, metallic=1), (-0.7, 0, 0.75), 0.6, (1.3, 0, 0.4))
    shape("cylinder", material(PAINTS[1], 0.35, clearcoat=1), (0.7, 0.2, 0.6), (0.35, 0.35, 0.6))
    shape("ico_sphere", material((1, 1, 1), 0, transmission=1), (0.15, -0.8, 0.3), 0.3)
    lamp("AREA", 300, (-3, -2, 3.5), 3)
    lamp("AREA", 80, (3, -1, 2), 1.5, COOL)
    camera((0, -5, 1.6), (0, 0, 0.55), 65)


def library() -> None:
    kit.room(material(OAK, 0.25, ("Wave", 2, WALNUT)), material((0.6, 0.55, 0.45)), 2.5, 2.8)
    covers = [material(paint, 0.6) for paint in PAINTS]
    for shelf in range(5):
        box(material(WALNUT), (-2.4, 2.1, 0.2 + shelf * 0.48), (2.4, 2.45, 0.24 + shelf * 0.48))
        for book in range(34):
            x, z = book * 0.135 - 2.3, 0.24 + shelf * 0.48
            box(choice(covers), (x, uniform(2.12, 2.22), z), (x + uniform(0.07, 0.13), 2.4, z + uniform(0.25, 0.4)))
    table(0.3, 0.4, 0.9, 0.75)
    shape("uv_sphere", material(WARM, emission_strength=25), (0.8, 0.5, 1.05), 0.13)
    lamp("AREA", 45, (-0.8, 0, 2.7), 0.6, to=(-0.8, 0.5, 0))
    camera((-1.2, -2.2, 1.4), (0.3, 2, 1.1), 28)


def arcade() -> None:
    brick = material((0.5, 0.22, 0.13), 0.85, ("Brick", 2.5, (0.6, 0.58, 0.5)), ("Noise", 14, 0.5))
    ground(material((0.45, 0.43, 0.4), 0.6, ("Voronoi", 2.5, (0.25, 0.24, 0.22))))
    box(brick, (-2.2, -4, 0), (-2, 16, 3.2))
    box(material(WHITE), (-2.2, -4, 3), (1.5, 16, 3.2))
    for i in range(10):
        shape("cylinder", material(WHITE, 0.7), (1.2, i * 1.7 - 2, 1.5), (0.2, 0.2, 1.5))
    kit.daylight(0.55, 1.9, 0.14)
    camera((-0.6, -3.5, 1.5), (0.2, 5, 1.3), 26)


def orchard() -> None:
    ground(material((0.12, 0.17, 0.05), 0.9, ("Noise", 2, (0.25, 0.2, 0.08))))
    kit.grass(material((0.2, 0.35, 0.06)), 5, 14000, 0.18, 0.012)
    for x, y in ((-2, 1), (1.6, 0.3), (0, 4), (3.5, 4), (-4, 5)):
        shape("cone", material(WALNUT, 0.9), (x, y, 1.1), (0.14, 0.14, 1.1))
        kit.leaves(material(LEAF, 0.4), (x, y, 2.1), 1, 2200, 0.07)
    kit.daylight(0.7, 2.5, 0.1)
    camera((0, -5.5, 1.3), (0, 0, 1.3), 30)


def fur() -> None:
    ground(material((0.2, 0.22, 0.3), 0.6, ("Checker", 1.5, (0.4, 0.4, 0.45))))
    for x, color in ((-0.75, (0.6, 0.25, 0.08)), (0.75, (0.8, 0.75, 0.6))):
        ball = shape("uv_sphere", material(color), (x, 0, 0.65), 0.38)
        kit.grow_hair(ball, kit.hair_material(color), 3500, 0.3, 0.005, 0.04)
    kit.plain_sky((0.2, 0.2, 0.2))
    lamp("AREA", 200, (2, -3, 3), 1)
    lamp("AREA", 150, (-2, 3, 2), 0.6, COOL)
    camera((0, -4, 1.3), (0, 0, 0.65), 48)


def mane() -> None:
    ground(material((0.35, 0.3, 0.22), 0.8, ("Noise", 3, (0.2, 0.17, 0.12))))
    for kind, x, tint in (("torus", -0.8, (0.75, 0.55, 0.25)), ("cone", 0.8, (0.3, 0.12, 0.05))):
        thing = shape(kind, material(tint), (x, 0, 0.75), 0.42, UPRIGHT if kind == "torus" else (0, 0, 0))
        kit.grow_hair(thing, kit.hair_material(tint), 4000, 0.28, 0.005, 0.03)
    kit.plain_sky((0.15, 0.18, 0.25))
    lamp("AREA", 160, (-2.5, -2.5, 2.5), 1.2)
    lamp("AREA", 180, (1.5, 3, 2.2), 0.5, WARM)
    camera((0.3, -4, 1.1), (0, 0, 0.75), 46)


def wax() -> None:
    ground(material(WALNUT, 0.3, ("Wave", 1.5, (0.1, 0.05, 0.02))))
    shape("monkey", material((0.3, 0.75, 0.45), 0.2, subsurface=0.25), (0.5, 0, 0.55), 0.6, (0, 0, -0.4))
    for x, y, height in ((-1, 0.2, 0.5), (-0.55, -0.5, 0.3), (-1.5, -0.3, 0.2)):
        shape("cylinder", material((0.9, 0.75, 0.55), 0.4, subsurface=0.2), (x, y, height), (0.18, 0.18, height))
        lamp("POINT", 4, (x, y, 2 * height + 0.12), 0.03, WARM)
    lamp("AREA", 90, (1.5, 2, 2), 0.7)
    kit.plain_sky((0.04, 0.04, 0.06))
    camera((-0.2, -4, 1.5), (-0.2, 0, 0.5), 50)


def cellar() -> None:
    stone = material((0.4, 0.37, 0.33), 0.9, ("Voronoi", 3, (0.25, 0.22, 0.2)), ("Voronoi", 3, 0.8))
    kit.room(stone, stone, 2.5, 3, (0.6, 0.4))
    box(kit.haze(0.12), (-2.45, -2.45, 0.01), (2.45, 2.45, 2.95))
    for x, y in ((-1.5, 1.6), (-0.6, 1.9), (1.2, 1.7)):
        shape("cylinder", material(OAK, 0.6, ("Wave", 4, WALNUT)), (x, y, 0.5), (0.38, 0.38, 0.5))
    lamp("SUN", 30, (5, -0.8, 3.2), 0.02, (1, 0.9, 0.7))
    lamp("POINT", 12, (-1.5, 0, 2.2), 0.1, WARM)
    camera((-0.8, -2.3, 1.3), (0.4, 1, 1.2), 22)


def chess() -> None:
    ground(material((0.75, 0.68, 0.5), 0.15, ("Checker", 2, (0.06, 0.04, 0.03))), 4)
    for i in range(18):
        x, y, piece = i % 6 * 0.5 - 1.25, i // 6 * 1.5 - 0.75, material((WHITE, PAINTS[5])[i % 2], 0.2)
        shape("cone", piece, (x, y, 0.25), (0.16, 0.16, 0.25))
        shape("uv_sphere", piece, (x, y, 0.48), 0.1)
    for _ in range(12):
        shape("ico_sphere", material(WARM, emission_strength=30), (uniform(-4, 4), 7, uniform(0.2, 1.4)), 0.06)
    lamp("AREA", 220, (-2, -1, 3), 1.5)
    camera((0.5, -3, 0.9), (0, -0.75, 0.35), 55, 0.6)


def fan() -> None:
    kit.room(material(WHITE, 0.4, ("Checker", 2, PAINTS[1])), material(WHITE, 0.8, ("Magic", 1.5, PAINTS[2])), 3, 3)
    for blade in range(3):
        vane = shape("cube", material(PAINTS[0], 0.3), (-0.7, 1, 1.3), (0.9, 0.01, 0.1), (0, blade * math.pi / 3, 0))
        kit.move(vane, (0, 0, 0), (0, 0.7, 0))
    kit.move(shape("monkey", material((0.9, 0.9, 0.9), 0.3, metallic=1), (1, 0.5, 0.8), 0.5), (0.6, 0, 0.25))
    lamp("AREA", 110, (0.5, -1, 2.9), 1, to=(0.5, 0, 0))
    kit.move(camera((0, -2.8, 1.4), (0, 1, 1.1), 30), (0.08, 0, 0))


def avenue() -> None:
    ground(material((0.06, 0.06, 0.07), 0.18, bump=("Noise", 5, 0.25)))
    panes = [material(color, emission_strength=power) for color, power in ((WARM, 4), (COOL, 2), (WARM, 0.3))]
    for block in range(10):
        x, y = (-3, 3)[block % 2], block // 2 * 3
        box(material((0.3, 0.27, 0.25), 0.8), (x - 1, y, 0), (x + 1, y + 2.5, uniform(3.5, 6)))
        for pane in range(9):
            shape("cube", choice(panes), (x * 0.67, y + 0.5 + pane % 3 * 0.75, 0.9 + pane // 3), (0.02, 0.18, 0.25))
        lamp("POINT", 25, (x * 0.5, y, 2.2), 0.06, WARM)
    kit.plain_sky((0.004, 0.007, 0.02))
    camera((0.4, -4, 1.2), (0, 6, 1.8), 28)


def foundry() -> None:
    ground(material((0.3, 0.3, 0.32), 0.35, bump=("Checker", 9, 0.6), metallic=1))
    for i in range(8):
        tint = ((0.95, 0.75, 0.35), (0.9, 0.55, 0.4), (0.8, 0.8, 0.85))[i % 3]
        metal = material(tint, 0.04 + i * 0.06, bump=("Voronoi", 9, 0.5) if i % 2 else None, metallic=1)
        shape(("uv_sphere", "torus", "cylinder")[i % 3], metal, (i % 4 * 1.1 - 1.65, i // 4 * 1.3, 0.42), 0.42)
    kit.patterned_sky("Noise", 2.5, (0.02, 0.02, 0.04), (1, 0.95, 0.9))
    lamp("AREA", 120, (2, -2, 3), 0.6, WARM)
    camera((0.6, -4, 2.2), (0, 0.5, 0.3), 42)


def glassware() -> None:
    kit.room(material(WHITE, 0.5, ("Wave", 1, (0.5, 0.5, 0.55))), material(WHITE, 0.8, ("Brick", 2, PAINTS[3])), 3, 3)
    for i, (kind, tint) in enumerate((("cylinder", COOL), ("uv_sphere", (1, 1, 1)), ("cone", WARM), ("torus", WHITE))):
        shape(kind, material(tint, (0, 0, 0.05, 0.25)[i], transmission=1), (i * 0.9 - 1.35, 1 + i % 2 * 0.5, 0.41), 0.4)
    lamp("AREA", 120, (-1.5, 1.5, 2.8), 0.8, to=(0, 1, 0))
    camera((0, -2.2, 1.4), (0, 1.2, 0.45), 38)


def hallway() -> None:
    kit.room(material((0.55, 0.5, 0.45), 0.12), material(WHITE, 0.9), 3, 3)
    box(material(WHITE, 0.9), (-0.4, 0, 0), (-0.3, 3, 3))
    for step in range(9):
        box(material(OAK), (1.2, step * 0.3 - 0.2, step * 0.2), (2.9, step * 0.3 + 0.1, step * 0.2 + 0.2))
        shape("cylinder", material(PAINTS[5]), (1.25, step * 0.3, step * 0.2 + 0.65), (0.012, 0.012, 0.45))
    lamp("AREA", 260, (-1.8, 1.5, 2.2), 0.8, (1, 0.9, 0.8), (-1.8, -1, 3))  # out of sight: nearly all light is indirect
    camera((0, -2.7, 1.5), (1, 1, 1.2), 22)


def cutout() -> None:
    bpy.context.scene.render.film_transparent = True
    shape("cylinder", material(PAINTS[0], 0.5, ("Noise", 6, OAK)), (0, 0, 0.25), (0.35, 0.35, 0.25))
    kit.leaves(material(LEAF, 0.3, ("Noise", 3, PAINTS[2])), (0, 0, 1.05), 0.6, 700, 0.07)
    shape("monkey", material(WHITE, 0.4, ("Magic", 3, PAINTS[1])), (1.2, 0.8, 0.6), 0.5)
    shape("torus", material(PAINTS[2], 0.2), (-1.1, -0.8, 0.7), 0.35, UPRIGHT)
    kit.daylight(0.6, 3.6, 0.1)
    camera((0, -4, 1.2), (0, 0, 0.8), 45, 0.8)


TUNING = (office, plush, harbour, billiards, stage, backdrop, fur)
JUDGING = (library, arcade, orchard, mane, wax, cellar, chess, fan, avenue, foundry, glassware, hallway, cutout)
SPLATTED = (library, arcade, chess, foundry)  # these judge a second time, through a splatting pixel filter
