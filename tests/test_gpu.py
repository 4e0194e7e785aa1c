"""Training and translation on a GPU match those on a CPU."""

import copy
from itertools import islice

import numpy as np
import pytest
import torch
from conftest import ALL_TOKENIZER_TYPES, CPU, TINY_MODELS
from model_fixtures import ARCHITECTURES, UntrainedSystem

from nmt.config.schema import TrainingConfig
from nmt.inference.translator import Translator
from nmt.model_io import load_model
from nmt.training.data_loader import DataLoader
from nmt.training.distributed import DistributedContext
from nmt.training.scheduler import TrainingSchedule
from nmt.training.train_step import TrainStep

GPU = torch.device("cuda")
pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.fixture
def disable_tf32(monkeypatch):
    monkeypatch.setattr("torch.backends.cudnn.allow_tf32", False)
    torch.set_float32_matmul_precision("highest")


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_training_losses_match_cpu(architecture, synthetic_corpus, disable_tf32):
    """Dropout is off, since its masks differ between devices. Label smoothing increases over these steps."""
    system = UntrainedSystem(architecture, synthetic_corpus["train"][:100])
    datasets = system.binarize(synthetic_corpus["train"][:60])
    config = TrainingConfig(batch_tokens=64, accumulate=2, learning_rate=1e-3, dropout=0)
    schedule = TrainingSchedule(config, 4, 5, True)

    def compute_losses(device):
        data_loader = DataLoader(*datasets, system.tokenizer.character_vocabulary, config, DistributedContext(device))
        train_step = TrainStep(copy.deepcopy(system.model).to(device), bf16=False)
        batches = enumerate(islice(data_loader.iter_batches(0), 40))
        return [float(train_step.run_step(data_loader, indices, schedule, step, 0.2)[0]) for step, indices in batches]

    assert np.allclose(compute_losses(GPU), compute_losses(CPU), rtol=2e-3)


@pytest.mark.parametrize("tokenizer_type", ALL_TOKENIZER_TYPES)
def test_translations_and_scores_match_cpu(tokenizer_type, synthetic_corpus, disable_tf32):
    pairs = synthetic_corpus["dev"][:30]
    sources = [source for source, _ in pairs]

    def run_inference(device):
        translator = Translator(load_model(TINY_MODELS[tokenizer_type], device), precision="fp32")
        return [*translator.translate(sources), *translator.translate(sources[:1]), *translator.rate(pairs)]

    for actual, expected in zip(run_inference(GPU), run_inference(CPU), strict=True):
        assert (actual.text, actual.score) == (expected.text, pytest.approx(expected.score, abs=1e-2))


@pytest.mark.parametrize("precision", ["auto", "bf16"])
def test_models_trained_on_gpu_load_on_cpu(run_cli, config, precision):
    result = run_cli("compare", config, "train.device=cuda", "train.epochs=8", f"train.precision={precision}")
    assert result.exit_code == 0, result.stderr
    assert Translator.load(config.parent / "run" / "hybrid", device="cpu").translate(["the dog"])[0].text
