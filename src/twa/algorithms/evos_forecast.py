"""EvoS's multi-scale attention, which forecasts a domain's statistics from the earlier ones'."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class Attention(nn.Module):
    """Self-attention among some tokens, and then their mean."""

    def __init__(self, width: int, heads: int, head_width: int) -> None:
        super().__init__()
        self._heads = heads
        self.inward = nn.Linear(width, 3 * heads * head_width, bias=False)
        self.outward = nn.Linear(heads * head_width, width)

    def forward(self, tokens: Tensor) -> Tensor:
        parts = self.inward(tokens).unflatten(1, (3, self._heads, -1))
        queries, keys, values = parts.permute(1, 2, 0, 3)
        attended = F.scaled_dot_product_attention(queries, keys, values)
        return self.outward(attended.mean(1).flatten())


class Forecaster(nn.Module):
    """Forecasts the next statistics. At scale k, a token is those of k domains in a row.

    The output's last part is the forecast, and the others should repeat the latest domains.
    """

    def __init__(self, width: int, scales: int, heads: int, head_width: int) -> None:
        super().__init__()
        self.scales = nn.ModuleList(
            Attention(k * width, k * heads, head_width) for k in range(1, scales + 1)
        )

    def forward(self, past: Tensor) -> tuple[Tensor, Tensor]:
        """The scales' mean forecast, and their error on the latest domains."""
        forecasts, inconsistency = [], past.new_zeros(())
        for k, attention in enumerate(self.scales, 1):
            if k >= len(past):  # Attention needs two tokens.
                break
            window = attention(past.unfold(0, k, 1).transpose(1, 2).flatten(1)).view(k, -1)
            forecasts.append(window[-1])
            if k > 1:
                inconsistency = inconsistency + (window[:-1] - past[1 - k :]).norm(dim=1).mean()
        return torch.stack(forecasts).mean(0), inconsistency
