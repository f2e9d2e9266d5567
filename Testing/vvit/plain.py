"""The vViT as one would write it with torch's own layers: the oracle of the tests, and the peer of the benchmark."""

import torch
from torch import nn

from RadiomicsViTLib.vvit.architecture import Architecture


class PlainViT(nn.Module):
    def __init__(self, split: tuple[int, ...], sizes: Architecture) -> None:
        super().__init__()
        d, m = sizes.width, sizes.patch_width or sizes.width
        self.split = list(split)
        self.D = nn.ModuleList(nn.Linear(length, m, bias=False) for length in split)
        self.E = nn.ModuleList(nn.Linear(m, d, bias=False) for _ in split)
        self.class_token = nn.Parameter(0.02 * torch.randn(1, 1, d))
        self.position = nn.Parameter(0.02 * torch.randn(len(split) + 1, d))
        layer = nn.TransformerEncoderLayer(
            d, sizes.heads, d * sizes.mlp_ratio, dropout=0, activation="gelu", batch_first=True, norm_first=True
        )
        self.encoder = nn.TransformerEncoder(layer, sizes.depth, enable_nested_tensor=False)
        self.norm = nn.LayerNorm(d)
        self.head = nn.Sequential(*([nn.Linear(d, d), nn.GELU()] if sizes.head == "mlp" else []), nn.Linear(d, 1))

    def forward(self, values: torch.Tensor, present: torch.Tensor | None = None) -> torch.Tensor:
        groups = zip(values.split(self.split, 1), self.D, self.E, strict=True)
        tokens = torch.stack([e(d(x)) for x, d, e in groups], 1)
        z = torch.cat([self.class_token.expand(len(values), 1, -1), tokens], 1) + self.position
        absent = None if present is None else nn.functional.pad(~present, (1, 0))
        return self.head(self.norm(self.encoder(z, src_key_padding_mask=absent)[:, 0]))[:, 0]
