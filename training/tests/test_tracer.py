import torch
import torch.nn.functional as F

from training.tracer import ALPHA, FIRST_PASS, NORMAL, SECOND_PASS, Take, color_of, render

SCENES = range(48)


def images(device, samples, side=16, **more):
    return render([Take(scene, samples, **more) for scene in SCENES], side, device).images.cpu()


def test_a_scene_follows_from_its_seed_and_the_noise_from_its_own(device):
    first = images(device, 2)
    assert torch.allclose(first, images(device, 2), atol=1e-4)  # a GPU adds splats in any order
    assert (first != images(device, 2, seed=1)).flatten(1).any(1).float().mean() > 0.9
    assert len(first.flatten(1).unique(dim=0)) > 0.9 * len(SCENES)


def test_planes_hold_what_they_say(device):
    x = images(device, 4)
    assert x[:, ALPHA].min() == 0 and x[:, ALPHA].max() <= 1.001
    assert x[:, NORMAL].norm(dim=1).max() <= 1.01
    for part in (FIRST_PASS, SECOND_PASS):
        assert (x[:, part].mean((1, 2, 3)) > 0).float().mean() > 0.7


def test_noise_falls_with_the_samples_and_light_stays(device):
    def noise(samples):
        first, second = (color_of(images(device, samples, seed=seed)) for seed in (0, 1))
        return (first - second).square().mean((1, 2, 3)).sqrt(), (first + second).mean((1, 2, 3))

    (few, few_light), (many, many_light) = noise(2), noise(32)
    assert (many / few).nanmedian() < 0.3
    assert abs((many_light / few_light).nanmedian() - 1) < 0.02


def test_splatted_and_sampled_filters_draw_the_same_picture(device):
    splatted, sampled = (images(device, 32, is_reference=flag)[:, NORMAL, 2:-2, 2:-2] for flag in (False, True))
    difference = (splatted - sampled).abs().mean((1, 2, 3))
    assert (difference > 1e-5).sum() >= 3
    assert difference.max() < 0.05


def test_vectors_lead_to_the_frames_on_either_side(device):
    side = 48
    before, now, after = (
        render([Take(scene, 2, frame=frame) for scene in range(16)], side, device, as_shots=True)
        for frame in (-1, 0, 1)
    )
    centres = torch.stack(torch.meshgrid(*[torch.arange(side, device=device) + 0.5] * 2, indexing="xy"))

    def mismatch(other, vectors):
        places = ((centres + vectors) * 2 / side - 1).permute(0, 2, 3, 1)
        warped = F.grid_sample(other.images[:, NORMAL], places, padding_mode="border", align_corners=False)
        return F.avg_pool2d((warped - now.images[:, NORMAL]) * stays_in_view, 4).square().mean()

    for other, vectors in ((before, now.motion[:, :2]), (after, now.motion[:, 2:4])):
        stays_in_view = ((centres + vectors - side / 2).abs() < side / 2).all(1, keepdim=True)
        assert mismatch(other, vectors) < 0.6 * mismatch(other, 0 * vectors)
