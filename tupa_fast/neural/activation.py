"""The activation function, which pruning can turn from GELU into the cheaper ReLU."""

from __future__ import annotations

from torch import Tensor, nn
from torch.nn import functional

from tupa_fast.runtime.manifest import Activation


class Nonlinearity(nn.Module):
    """GELU or ReLU. As its sharpness k grows from 1, GELU becomes gelu(kx) / k, which tends to ReLU."""

    def __init__(self, name: Activation) -> None:
        super().__init__()
        self.name = name
        self.sharpness = 1.0

    def forward(self, values: Tensor) -> Tensor:
        """Apply the function to each value."""
        if self.name == "relu":
            return values.relu()
        if self.sharpness == 1:
            return functional.gelu(values)
        return functional.gelu(values * self.sharpness) / self.sharpness
