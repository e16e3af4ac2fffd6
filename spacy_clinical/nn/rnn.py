"""A bidirectional recurrent layer over padded sequences."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from .mogrifier import MogrifierLSTM

# The input's and the state's widths -> a one-way RNN.
Cell = Callable[[int, int], nn.Module]
_CELLS: dict[str, Cell] = {
    "lstm": partial(nn.LSTM, batch_first=True),
    "gru": partial(nn.GRU, batch_first=True),
    "mogrifier": MogrifierLSTM,
}


def length_mask(lengths: Tensor, width: int) -> Tensor:
    """(batch,) lengths -> (batch, width), true where there is no padding."""
    return torch.arange(width, device=lengths.device) < lengths[:, None]


class BiRNN(nn.Module):
    """Two one-way RNNs. Reversing rows by hand keeps padding out and, unlike packing, uses the fused CPU kernels."""

    def __init__(self, *, cell: str | Cell, input_width: int, hidden_width: int) -> None:
        super().__init__()
        if isinstance(cell, str) and cell not in _CELLS:
            raise ValueError(f"Unknown cell {cell!r}. Choose from: {', '.join(_CELLS)}.")
        make = _CELLS[cell] if isinstance(cell, str) else cell
        self.rightward = make(input_width, hidden_width)
        self.leftward = make(input_width, hidden_width)

    def forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        """(batch, steps, input_width) -> (batch, steps, 2 * hidden_width). Values at padding mean nothing."""
        rows = torch.arange(len(inputs), device=inputs.device)[:, None]
        mirror = (lengths[:, None] - 1 - torch.arange(inputs.shape[1], device=inputs.device)) % inputs.shape[1]
        rightward, _ = self.rightward(inputs)
        leftward, _ = self.leftward(inputs[rows, mirror])
        return torch.cat([rightward, leftward[rows, mirror]], dim=-1)
