"""Beam search with `while_loop`, over a small GRU that has learnt to spell a few words.

The whole search is one compiled loop, which stops when every beam has ended its word.
"""

import math
from typing import Any

import anfora as af
from anfora import nn, ops, optim

WORDS = ["graph"] * 4 + ["grad"] * 2 + ["grid"] + ["tensor"] * 3
LETTERS = "." + "".join(sorted(set("".join(WORDS))))
STOP = 0  # the "." that stands before and after a word
WIDTH, HIDDEN_SIZE, LONGEST = 4, 32, 10


class Speller(nn.Module):
    def __init__(self) -> None:
        self.letters = nn.Embedding(len(LETTERS), 16)
        self.cell = nn.GRUCell(16, HIDDEN_SIZE)
        self.head = nn.Linear(HIDDEN_SIZE, len(LETTERS))

    def forward(self, letters: af.Tensor, state: af.Tensor) -> tuple[af.Tensor, af.Tensor]:
        """The log-probabilities of the next letters, and the next state."""
        state = self.cell(self.letters(letters), state)
        return ops.log_softmax(self.head(state)), state


model = Speller()
optimizer = optim.Adam(model.parameters(), lr=0.02)


@af.to_static
def learn(text: af.Tensor) -> None:
    """`text` has a word in each column."""
    scores, _ = af.foreach(model, text[:-1], af.zeros((text.shape[1], HIDDEN_SIZE)))
    optimizer.minimize(-ops.take_along_axis(scores, text[1:, :, None]).mean())


def is_open(words: af.Tensor, scores: af.Tensor, state: af.Tensor, ended: af.Tensor) -> af.Tensor:
    return ~ended.all()


def extend(words: af.Tensor, scores: af.Tensor, state: af.Tensor, ended: af.Tensor) -> Any:
    """Tries each letter after each beam, and keeps the best."""
    gains, state = model(words[:, -1], state)
    only_stop = ops.where(af.arange(len(LETTERS)) == STOP, 0, -math.inf)
    gains = ops.where(ended[:, None], only_stop, gains)
    scores, best = ops.topk((scores[:, None] + gains).ravel(), WIDTH)
    beams, letters = divmod(best, len(LETTERS))
    words = ops.concatenate([words[beams], letters[:, None]], axis=1)
    return [], [words, scores, state[beams], letters == STOP]


@af.to_static
def search() -> tuple[af.Tensor, af.Tensor]:
    """The likeliest words, and their log-probabilities. It starts from one beam, and grows."""
    start = [af.full((1, 1), STOP), af.zeros(1), af.zeros((1, HIDDEN_SIZE)), af.zeros(1, af.bool)]
    _, (words, scores, _, _) = af.while_loop(is_open, extend, start, max_iterations=LONGEST)
    return words, scores


text = af.tensor([[LETTERS.index(letter) for letter in f".{word:.<7}"] for word in WORDS]).T
for _ in range(100):
    learn(text)
with af.no_grad():
    for word, score in zip(*search(), strict=True):
        print(f"{ops.exp(score):.1f}", "".join(LETTERS[i] for i in word).strip("."))
