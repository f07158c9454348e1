"""Train the shipped evidence network on simulated scenes and the open data."""

import time
from pathlib import Path

import numpy as np
import torch
from batch_loss import batch_loss
from feed import Feed
from open_data import OpenPlant

from napari_leafseg.evidence.channels import network_input
from napari_leafseg.training.architecture import new_network
from napari_leafseg.training.descent import LARGEST_GRADIENT, WEIGHT_DECAY, rate_share
from napari_leafseg.training.examples import batch_shape
from napari_leafseg.training.torch_network import TorchNetwork

RATE = 0.006


def train_network(
    plants: list[OpenPlant], minutes: float, checkpoint: Path, start: bytes | None
) -> bytes:
    rng = np.random.default_rng(0)
    network = TorchNetwork(start or new_network(rng))
    device = network.device
    capacity, times = (64, 1) if device.type == "cpu" else (24_000, 10)
    feed = Feed(plants, device, capacity)
    torch.backends.cudnn.benchmark = True

    # Muon takes matrices, so kernels are kept flat.
    shapes = {name: array.shape for name, array in network.weights.items()}
    flat = {
        name: torch.tensor(array.reshape(len(array), -1), device=device)
        for name, array in network.weights.items()
    }
    trained = [flat[name].requires_grad_() for name in network.trained]
    optimisers = (
        torch.optim.Muon(
            [weights for weights in trained if weights.shape[1] >= 32],
            weight_decay=WEIGHT_DECAY,
            momentum=0.9,
            adjust_lr_fn="match_rms_adamw",
        ),
        torch.optim.Adam([x for x in trained if x.shape[1] < 32], betas=(0.9, 0.99)),
    )
    black, white = network_input(np.reshape([0, 255], (2, 1, 1, 1))).ravel().tolist()

    def saved() -> bytes:
        network.weights = {n: x.numpy(force=True).reshape(shapes[n]) for n, x in flat.items()}
        return network.to_onnx()

    began, steps, losses = time.monotonic(), 0, []
    while (fraction := (time.monotonic() - began) / 60 / minutes) < 1:
        count, side = batch_shape(rng)
        batch = feed.batch(rng, times * count, side)
        values = {name: weights.view(shapes[name]) for name, weights in flat.items()}
        image = black + batch["image"] * ((white - black) / 255)
        values["image"] = image.contiguous(memory_format=torch.channels_last)
        with torch.autocast(device.type, torch.bfloat16):
            network.forward(values)
        loss = batch_loss(values["fine"].float(), values["coarse"].float(), batch)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(trained, LARGEST_GRADIENT)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = RATE * rate_share(fraction)
            optimiser.step()
            optimiser.zero_grad()
        steps += 1
        losses.append(loss.detach())
        if len(losses) == 500:
            mean, losses = torch.stack(losses).mean(), []
            print(f"{fraction:4.0%}  {steps} steps  {feed.made} crops  loss {mean:.3f}", flush=True)
            checkpoint.write_bytes(saved())
    feed.close()
    print(f"{steps} steps on {feed.made} different crops", flush=True)
    return saved()
