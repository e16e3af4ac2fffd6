"""The Mogrifier LSTM (Melis et al., 2020), whose input and state gate each other before each step."""

import torch
from torch import Tensor, nn


def _low_rank(input_width: int, rank: int, output_width: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(input_width, rank, bias=False), nn.Linear(rank, output_width, bias=False))


class MogrifierLSTM(nn.Module):
    """One direction, called like a batch-first `nn.LSTM`."""

    def __init__(self, input_width: int, hidden_width: int, *, rounds: int = 5, rank: int = 65) -> None:
        super().__init__()
        self.cell = nn.LSTMCell(input_width, hidden_width)
        shapes = [(hidden_width, rank, input_width), (input_width, rank, hidden_width)]
        self.gates = nn.ModuleList(_low_rank(*shapes[number % 2]) for number in range(rounds))

    def forward(self, inputs: Tensor) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        state = memory = inputs.new_zeros(len(inputs), self.cell.hidden_size)
        states = []
        for word in inputs.unbind(dim=1):
            for number, gate in enumerate(self.gates):
                if number % 2:
                    state = 2 * gate(word).sigmoid() * state
                else:
                    word = 2 * gate(state).sigmoid() * word
            state, memory = self.cell(word, (state, memory))
            states.append(state)
        return torch.stack(states, dim=1), (state, memory)
