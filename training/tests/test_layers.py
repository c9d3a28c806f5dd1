"""The rules for passes, on made-up results. python/tests/test_passes.py holds the product to them."""

import numpy as np
import pytest

from training import layers


def pictures(count, samples):
    return list(np.random.default_rng(count).gamma(samples, 1 / samples, (count, 70, 150, 3)))


def test_lost_light_comes_back_where_it_was_lost():
    result = np.ones((70, 300, 3))
    noisy = result + 0.1 * (np.arange(300)[:, None] < 60)
    returned = layers.return_light(noisy, result)
    assert returned.sum() == pytest.approx(noisy.sum())
    assert (returned[:, 120:] == 1).all()


def test_a_firefly_or_a_nan_makes_no_blotch():
    noisy, result = np.ones((2, 70, 150, 3))
    noisy[30, 40], noisy[9, 9] = 1e9, np.nan
    assert layers.return_light(noisy, result).max() <= 1 + layers.MOST_RETURNED


def test_settled_passes_add_up_and_none_turns_negative():
    noisy, results, (total,) = pictures(3, 1), pictures(3, 5)[::-1], pictures(1, 1)
    for result in results:
        result[:4] = 0
    settled = layers.settle(total, noisy, results)
    assert sum(settled) == pytest.approx(total)
    assert np.min(settled) >= 0


def test_a_pass_without_noise_is_spared():
    (noisy,), sky = pictures(1, 2), np.ones((70, 150, 3))
    settled = layers.share_out(2.2 * sky, [noisy, sky], [sky, sky])
    assert settled[1] == pytest.approx(sky, abs=0.002)


def test_a_division_is_undone_by_the_factor_and_stays_finite():
    (product,), factor = pictures(1, 4), np.linspace(0, 1, 150)[:, None]
    stored = layers.divided(layers.held_by(product, factor), factor)
    assert (stored * factor)[:, 15:] == pytest.approx(product[:, 15:], rel=0.01)
    assert not stored[:, 0].any()


def test_the_colour_drops_only_light_that_it_has_spread_where_nothing_holds_it():
    color, factor = np.ones((1, 3, 1)), np.array([[[0], [0], [1]]])
    kept = layers.without_unheld(np.array([[[0], [2], [0]]]), color, color, factor)
    assert kept.ravel() == pytest.approx([0, 1, 1], abs=1e-4)


def test_a_matte_stays_grey_and_in_range():
    noisy = np.ones((70, 150, 3))
    noisy[:, :50] = np.random.default_rng(0).random((70, 50, 1))
    result = layers.confined(noisy, pictures(1, 9)[0])
    assert not np.ptp(result, axis=2).any()
    assert result.max() == 1
    assert (result[:, 52:] == 1).all()
