"""What is done to a file's passes after the network, in plain NumPy. src/workflow/pass_rules.cpp does the same.

A pass takes weights of its own, since on the colour's it is up to 2 dB worse. A blend drops outliers, so it has then
lost some light, and the passes no longer add up. `settle` mends both. Images are (height, width, channels).
"""

import numpy as np

from training.arrays import Array

CELL = 64  # pixels. Smaller cells turn fireflies into blotches
MOST_RETURNED = 0.25  # of the light that a cell has kept
ROUNDS = 2  # sharing out takes back a part of the light that was returned
QUIET = 1e-3  # the noise that a pass is taken to have at least, as a share of its value
FAINT_FACTOR = 0.003
MATTE_RADIUS = 2


def windows(image: Array, radius: int) -> Array:
    """Each pixel's surroundings, in two further axes. The edge is repeated."""
    wide = np.pad(image, ((radius, radius), (radius, radius), (0, 0)), "edge")
    return np.lib.stride_tricks.sliding_window_view(wide, (2 * radius + 1,) * 2, (0, 1))


def removed(noisy: Array, result: Array) -> Array:
    return np.where(np.isfinite(noisy), noisy - result, 0)


def tents(side: int) -> Array:
    """(nodes, pixels): the weights of linear interpolation between nodes that are about a cell apart."""
    cells = -(-side // CELL)
    places = (np.arange(side) + 0.5) * cells / side
    return np.asarray(np.maximum(1 - abs(places - np.arange(cells + 1)[:, None]), 0))


def return_light(noisy: Array, result: Array) -> Array:
    """Gives the light that was lost around each node to the pixels there, by their square: most is lost at peaks."""
    rows, columns = tents(noisy.shape[0]), tents(noisy.shape[1])

    def gathered(image: Array) -> Array:
        return np.asarray(np.einsum("ay,yxc,bx->abc", rows, image, columns, optimize=True))

    lit = np.maximum(result, 0)
    most, squares = MOST_RETURNED * gathered(lit), gathered(lit**2)
    gains = gathered(removed(noisy, result)).clip(-most, most) / np.where(squares > 0, squares, 1)
    return np.asarray(
        result + np.maximum(lit**2 * np.einsum("ay,abc,bx->yxc", rows, gains, columns, optimize=True), -lit)
    )


def share_out(total: Array, noisy: list[Array], results: list[Array]) -> list[Array]:
    """Makes the results add up. The difference goes to those that are bright and were noisy, so a clean sky stays."""

    def shared(parts: Array, weights: Array) -> Array:
        whole = weights.sum(0)
        return np.asarray(parts + (total - parts.sum(0)) * weights / np.where(whole > 0, whole, 1))

    parts = np.array(results)
    noise = [np.sqrt(windows(removed(*pair) ** 2, 1).sum((3, 4))) for pair in zip(noisy, results, strict=True)]
    parts = np.maximum(shared(parts, abs(parts) * (noise + QUIET * abs(parts))), np.minimum(parts, 0))
    parts = shared(parts, abs(parts))  # what no part could give without turning negative
    parts[np.argmax([abs(x).sum() for x in results])] += np.where(parts.any(0), 0, total)
    return list(parts)


def settle(total: Array, noisy: list[Array], results: list[Array]) -> list[Array]:
    """Passes that keep their light and add up to `total`."""
    for _ in range(ROUNDS):
        results = share_out(total, noisy, [return_light(*pair) for pair in zip(noisy, results, strict=True)])
    return results


def held_by(product: Array, factor: Array) -> Array:
    """Cycles' DiffDir and its like are denoised times their colour pass. Where that is black, they hold no light."""
    return np.asarray(product * factor**2 / (factor**2 + FAINT_FACTOR**2))


def without_unheld(noisy_color: Array, color: Array, product: Array, factor: Array) -> Array:
    """The colour, less what it has spread onto empty pixels where the settled product cannot hold it."""
    unheld = product - held_by(product, factor)
    return np.where((noisy_color == 0) & (color > 0), np.maximum(color - unheld, 0), color)


def divided(product: Array, factor: Array) -> Array:
    return np.asarray(product * factor / (factor**2 + FAINT_FACTOR**2))


def confined(noisy: Array, result: Array) -> Array:
    """A matte, such as AO or a shadow catcher: grey if it was, and within the range of the noisy values around it."""
    if not (np.ptp(noisy, axis=2) > 0).any():
        result = result.mean(2, keepdims=True)
    around, is_finite = windows(noisy, MATTE_RADIUS), windows(np.isfinite(noisy), MATTE_RADIUS)
    least, most = (
        around.min((3, 4), initial=np.inf, where=is_finite),
        around.max((3, 4), initial=-np.inf, where=is_finite),
    )
    return np.where(least <= most, np.clip(result, least, most), result)
