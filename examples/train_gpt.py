"""Trains a small GPT on the bytes of a text, with DDP and with Gossip, and draws both losses.

    torchrun --nproc-per-node 4 examples/train_gpt.py gpt.png [--text FILE] [--hub]

With no file, it learns the language reference that comes with Python.
"""

from pathlib import Path
from pydoc_data.topics import topics

import torch
from side_by_side import Batch, Task, compare, make_parser
from torch import nn

CONTEXT = 32


class Gpt(nn.Module):  # type: ignore[misc]
    def __init__(self, symbols: int, width: int, depth: int) -> None:
        super().__init__()
        self.symbols = nn.Embedding(symbols, width)
        self.places = nn.Parameter(0.1 * torch.randn(CONTEXT, width))
        self.blocks = nn.ModuleList(
            nn.TransformerEncoderLayer(
                width, 4, 4 * width, dropout=0, activation="gelu", batch_first=True, norm_first=True
            )
            for _ in range(depth)
        )
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, symbols, bias=False))
        self.head[1].weight = nn.init.normal_(self.symbols.weight, std=0.1)

    def forward(self, text: torch.Tensor) -> torch.Tensor:
        mask = nn.Transformer.generate_square_subsequent_mask(CONTEXT, device=text.device)
        features = self.symbols(text) + self.places
        for block in self.blocks:
            features = block(features, mask, is_causal=True)
        return self.head(features)


def text_task(text: bytes, *, batch: int = 16, width: int = 64, depth: int = 2) -> Task:
    """The last tenth of the text is held out."""
    if len(text) < 20 * CONTEXT:
        raise SystemExit(f"the text has {len(text)} bytes, but needs at least {20 * CONTEXT}")
    alphabet, codes = torch.frombuffer(bytearray(text), dtype=torch.uint8).unique(
        return_inverse=True
    )
    split = len(codes) * 9 // 10
    training, held_out = (part.unfold(0, CONTEXT + 1, 1) for part in codes.tensor_split([split]))
    held_out = held_out[:: max(CONTEXT, len(held_out) // 256)]

    def draw_batch(random: torch.Generator) -> Batch:
        windows = training[torch.randint(len(training), (batch,), generator=random)]
        return windows[:, :-1], windows[:, 1:]

    validation = held_out[:, :-1], held_out[:, 1:]
    return Task(lambda: Gpt(len(alphabet), width, depth), draw_batch, validation)


def main() -> None:
    parser = make_parser(__doc__, steps=400, lr=0.01)
    parser.add_argument("--text", type=Path, help="a file to learn")
    parser.add_argument("--width", type=int, default=64, help="a multiple of 4")
    parser.add_argument("--depth", type=int, default=2)
    options = parser.parse_args()
    text = options.text.read_bytes() if options.text else "".join(topics.values()).encode()
    compare(text_task(text, width=options.width, depth=options.depth), "A small GPT", options)


if __name__ == "__main__":
    main()
