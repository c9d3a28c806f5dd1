from pathlib import Path

import numpy as np
import pytest
import torch

from training import dataset, design, metrics, reference, train
from training.average import averaged
from training.batches import Batches
from training.loss import loss
from training.mining import GREATEST_FACTOR, mined
from training.model_file import load_model, save_model
from training.network import Network
from training.pyramid import apply_filter
from training.render_set import Scene, load_scenes, save_scenes
from training.teacher import Teacher
from training.trainer import Trainer

CPU = torch.device("cpu")
ROOT = Path(__file__).resolve().parents[2]


def striped_scene(channels):
    random, x = np.random.default_rng(0), np.indices((40, 70, 3))[1]
    albedo = 0.3 + 0.5 * (x // 7 % 2)
    noisy = np.dstack([albedo * random.gamma(2, 0.5, (40, 70, 1)), albedo, np.zeros_like(albedo) + (0, 0, 1)])
    return Scene("stripes", [albedo], {"2spp": noisy[..., :channels]})


def test_the_loss_falls():
    def measure():
        return loss(apply_filter(probe.source, network.logits(probe.features)), probe.targets).item()

    torch.manual_seed(0)
    batches = Batches(dataset.Tiles.joined(list(dataset.generated_tiles(0, 48, None, CPU, 0))), 8, 32)
    network, probe = Network(design.ARCHITECTURES["fast"], CPU), Batches(batches.tiles, 48, 32).next()
    before, trainer = measure(), Trainer([network], batches)
    trainer.rate.fill_(0.01)
    for _ in range(140):
        trainer.step()
    assert measure() < 0.85 * before


@pytest.mark.parametrize("channels", [3, 9])
def test_a_run_stops_exports_and_resumes(tmp_path, channels):
    scene, file = striped_scene(channels), tmp_path / "fast.tza"
    save_scenes(tmp_path / "own.npz", [scene])
    options = f"-o {tmp_path} --renders {tmp_path}/own.npz --real-share 0.5 --device cpu --crop 32 --reports 1".split()
    options += ["--seconds", "0.2", "--render-seconds", "0"]
    train.main(["fast", *options])
    first = load_model(file)
    with pytest.raises(SystemExit):
        train.main(["fast", *options])  # this would throw the first run away
    train.main([str(file), *options])
    second = load_model(file)
    assert second.description["training"][:-1] == first.description["training"]
    before, after = (model.tensors["encoder2_0.weight"].astype(float) for model in (first, second))
    assert 0 < abs(after - before).mean() < 0.1 * abs(before).mean()
    assert np.allclose(averaged(first, second, 0.25).tensors["encoder2_0.weight"], 0.75 * before + 0.25 * after)
    with pytest.raises(ValueError, match="did not go on"):
        averaged(second, first, 0.5)

    take = scene.takes["2spp"]
    from_pytorch = train.denoise(train.Checkpoint.open(str(file), CPU).network, take)
    assert metrics.psnr(from_pytorch, reference.denoise(second, *np.split(take, channels // 3, 2))) > 100


def test_tiles_that_a_rival_does_better_are_drawn_more_often():
    tiles = dataset.Tiles.joined(list(dataset.real_tiles([striped_scene(9), striped_scene(3)], 48, None, CPU)))
    rival = Teacher(ROOT / "build/lib/unspeckle/weights/rt_hdr_alb_nrm.tza", CPU)
    trained = train.Checkpoint.open(str(ROOT / "networks/default.tza"), CPU).network
    untrained = Network(design.ARCHITECTURES["fast"], CPU)
    assert mined(tiles, untrained, rival).frequencies.tolist() == [GREATEST_FACTOR] * 2 + [1] * 2
    assert mined(tiles, trained, rival).frequencies.max() < GREATEST_FACTOR


def test_a_damaged_checkpoint_is_refused(tmp_path, wild_model):
    save_model(file := tmp_path / "wild.tza", wild_model)
    file.write_bytes(file.read_bytes()[:-9])
    with pytest.raises(ValueError, match="not a whole TZA file"):
        load_model(file)


def test_a_render_set_keeps_its_scenes(tmp_path):
    save_scenes(tmp_path / "set.npz", [striped_scene(9), striped_scene(6)])
    for scene, channels in zip(load_scenes(tmp_path / "set.npz"), (9, 6), strict=True):
        assert np.allclose(scene.takes["2spp"], striped_scene(channels).takes["2spp"], rtol=1e-3)
        assert np.allclose(scene.references, striped_scene(channels).references, rtol=1e-3)
