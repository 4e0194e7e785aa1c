"""Training and inference on a device other than the CPU, without a GPU."""

from importlib import import_module

import pytest
import torch
from conftest import ALL_TOKENIZER_TYPES, CPU, write_config
from model_fixtures import ARCHITECTURES, UntrainedSystem
from simulated_device import SIMULATED_DEVICE, simulate_device

import nmt
from nmt.inference.translator import Translator
from nmt.model_io import load_model


@pytest.fixture
def simulator(monkeypatch):
    monkeypatch.setattr("nmt.training.train.select_device", lambda name: SIMULATED_DEVICE)
    monkeypatch.setattr(import_module("torch.optim.adam"), "_device_dtype_check_for_fused", lambda parameter: None)
    with simulate_device() as simulator:
        yield simulator


def test_simulated_device_enforces_the_rules_of_a_gpu(simulator):
    x = torch.arange(3.0, device=SIMULATED_DEVICE)
    with pytest.raises(RuntimeError, match="same device"):
        x + torch.ones(3)
    with pytest.raises(RuntimeError, match="same device"):
        torch.ones(3)[x.long()]
    with pytest.raises(TypeError, match="NumPy"):
        x.numpy()
    assert simulator.host_reads == []
    assert (float((2 * x).sum()), x[x > 0].tolist()) == (6, [1, 2])
    assert len(simulator.host_reads) == 3


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_forward_and_backward_pass_read_nothing_back(architecture, synthetic_corpus, simulator):
    system = UntrainedSystem(architecture, synthetic_corpus["train"][:100])
    batch = system.collate(synthetic_corpus["dev"][:5], SIMULATED_DEVICE)
    model = system.model.train().to(SIMULATED_DEVICE)
    model.set_dropout(0.25)
    model(batch).backward()
    assert simulator.host_reads == []
    assert all(parameter.grad.any() for parameter in model.parameters())


@pytest.mark.parametrize("tokenizer_type", ALL_TOKENIZER_TYPES)
def test_model_trains_translates_and_scores_on_second_device(tokenizer_type, tmp_path, simulator):
    pairs = [(f"a {word} cat", f"ta {word[::-1]}") for word in ("big", "red", "old", "fat", "shy", "wet", "tan")]
    config = write_config(tmp_path, 3 * pairs)
    dev_set = "data.dev={source: train.src, target: train.tgt}".replace("train.", f"{tmp_path}/train.")
    summary = nmt.train(config, f"units={tokenizer_type}", "train.epochs=1", dev_set)
    assert summary.device == str(SIMULATED_DEVICE) and summary.validations

    def run_inference(device):
        translator = Translator(load_model(tmp_path / "run", device), precision="fp32")
        return [*translator.translate(["a cat", "a big rat"]), *translator.rate([("a big rat", "ta tar")])]

    for actual, expected in zip(run_inference(SIMULATED_DEVICE), run_inference(CPU), strict=True):
        assert (actual.text, actual.score) == (expected.text, pytest.approx(expected.score, abs=1e-3))
