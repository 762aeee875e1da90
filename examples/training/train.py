"""Trains a tiny transformer on made-up sequences, on the CPU or a GPU.

All that kerntime needs is the one line of JSON that each step prints.
"""

from __future__ import annotations

import argparse
import json
import time

import torch
from torch import nn
from torch.nn import functional

VOCABULARY = 256
HEAD_SIZE = 32


def build(layers: int, hidden: int) -> nn.ModuleDict:
    block = nn.TransformerEncoderLayer(
        hidden, hidden // HEAD_SIZE, 4 * hidden, dropout=0.0, batch_first=True, norm_first=True
    )
    blocks = nn.TransformerEncoder(block, layers, enable_nested_tensor=False)
    embed, head = nn.Embedding(VOCABULARY, hidden), nn.Linear(hidden, VOCABULARY)
    return nn.ModuleDict({"embed": embed, "blocks": blocks, "head": head})


def loss_of_batch(model: nn.ModuleDict, batch: int, seq: int, device: str) -> torch.Tensor:
    # Each sequence counts upwards from a random start, so there is something to learn.
    starts = torch.randint(VOCABULARY, (batch, 1))
    tokens = ((starts + torch.arange(seq + 1)) % VOCABULARY).to(device)
    mask = nn.Transformer.generate_square_subsequent_mask(seq, device=device)
    with torch.autocast(device, torch.bfloat16, enabled=device == "cuda"):
        states = model["blocks"](model["embed"](tokens[:, :-1]), mask=mask, is_causal=True)
        logits = model["head"](states)
    return functional.cross_entropy(logits.float().flatten(0, 1), tokens[:, 1:].flatten())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batch", type=int, default=4)
    parser.add_argument("--seq", type=int, default=64)
    parser.add_argument("--layers", type=int, default=2)
    parser.add_argument("--hidden", type=int, default=64)
    parser.add_argument("--steps", type=int, default=60)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    flags = parser.parse_args()
    on_gpu = flags.device == "cuda"

    torch.manual_seed(0)
    model = build(flags.layers, flags.hidden).to(flags.device)
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-3)
    facts = {
        "gpus": 1,
        "samples": flags.batch,
        "seq_len": flags.seq,
        "parameters": sum(weights.numel() for weights in model.parameters()),
        "layers": flags.layers,
        "hidden_size": flags.hidden,
        "gpu_name": torch.cuda.get_device_name() if on_gpu else "CPU",
        "precision": "bf16" if on_gpu else "fp32",
    }

    for step in range(1, flags.steps + 1):
        started = time.perf_counter_ns()
        loss = loss_of_batch(model, flags.batch, flags.seq, flags.device)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        if on_gpu:
            # Or the clock would time the launches, and not the work.
            torch.cuda.synchronize()
        line = {"step": step, "step_time_ns": time.perf_counter_ns() - started, "loss": loss.item()}
        if on_gpu:
            line["peak_allocated_bytes"] = torch.cuda.max_memory_allocated()
            line["peak_reserved_bytes"] = torch.cuda.max_memory_reserved()
        print(json.dumps({**line, **facts}))


if __name__ == "__main__":
    main()
