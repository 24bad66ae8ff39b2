"""Train the text adapter: which concepts a phrase asserts, and when it asserts none that can be seen."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
import yaml
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn import functional

from wsi_screen.heads.adapter import clauses
from wsi_screen.networks.text import minilm
from wsi_screen.networks.text.embedding import embed
from wsi_screen.training.lite.language import names_of
from wsi_screen.training.lite.phrases import Lexicon, expand, lexicon_source
from wsi_screen.training.loop import Process, Task, fit
from wsi_screen.training.morph.labels import DEBRIS, RED_CELL, Targets
from wsi_screen.training.morph.recipe import MorphRecipe

_HIDDEN, _BATCH, _LEARNING_RATE = 384, 512, 4e-3
_TEXT_NOISE = 0.012
"""Per component of a unit embedding: about the distance between two spellings of a phrase."""
_CLASS_OF_TRAIT = {"red_cell": RED_CELL, "debris": DEBRIS}
_UNBOUNDED = 1e6


@dataclass(frozen=True)
class Phrases:
    traits: list[str]
    ranges: np.ndarray
    """For each concept, the `low`, `high` and `soft` of its trait."""
    meanings: dict[str, tuple[int, ...]]
    """The channels that each text asserts, if any. The classes' come first, then the concepts'."""


def phrases_for(targets: Targets, recipe: MorphRecipe) -> Phrases:
    source = lexicon_source()
    own = yaml.safe_load(Path(__file__).with_name("lexicon.yaml").read_text(encoding="utf-8"))
    source["concepts"] += own["concepts"]
    lexicon, ranges = Lexicon(source), []
    traits: list[str] = []
    channels: list[int | None] = []
    by_name = {name: channel for channel, name in enumerate(targets.names)}
    for concept in source["concepts"]:
        name = _name_of(concept, source["nouns"])
        rule = own["measured"].get(name, concept)
        if rule["trait"] in (*own["unread_traits"], *_CLASS_OF_TRAIT):
            channels.append(by_name.get(_CLASS_OF_TRAIT.get(rule["trait"], "")))
            continue
        channels.append(by_name.setdefault(name, len(targets.names) + len(traits)))
        traits.append(rule["trait"])
        low, high = rule.get("between") or (rule.get("above", -_UNBOUNDED), rule.get("below", _UNBOUNDED))
        ranges.append((low, high, rule["soft"]))

    meanings: dict[str, tuple[int, ...]] = {}
    for text, pair in zip(lexicon.texts, lexicon.meanings.tolist(), strict=True):
        if len(parts := clauses(text)) == 1:
            asserted = tuple(channel for concept in pair if (channel := channels[concept]) is not None)
            meanings.setdefault(parts[0], asserted if len(asserted) == len(pair) else ())
    for channel, cell_class in enumerate(targets.classes):
        forms = "{|s}" if cell_class.name.istitle() else "{| cell| cells}"
        meanings |= {text: (channel,) for name in names_of(cell_class) for text in expand(name + forms)}
    for name in own["also"].keys() & by_name.keys():
        meanings |= {text: (by_name[name],) for pattern in own["also"][name] for text in expand(pattern)}
    unread = [*lexicon.silent, *(text for pattern in own["unread"] for text in expand(pattern))]
    rng, count = np.random.default_rng(recipe.seed), recipe.word_steps
    stray = [*_stray_phrases(source, count, rng), *_denials(meanings, count // 4, rng)]
    meanings = dict.fromkeys(stray, ()) | meanings | dict.fromkeys(unread, ())
    return Phrases(traits, np.array(ranges, np.float32), dict(sorted(meanings.items())))


def train_adapter(
    phrases: Phrases, classes: int, recipe: MorphRecipe, process: Process
) -> dict[str, np.ndarray]:
    torch.manual_seed(recipe.seed)
    task = _Reading(phrases, classes + len(phrases.traits))
    settings = {"batch": _BATCH, "learning_rate": _LEARNING_RATE, "checkpoint_every": 1000}
    fit(task, recipe.model_copy(update=settings), recipe.word_steps, recipe.checkpoints / "words.pt", process)
    tensors = {
        "adapter_in": task.hidden.weight.T * _Reading.GAIN,
        "adapter_bias": task.hidden.bias,
        "adapter_out": task.out.weight.T,
        "adapter_out_bias": task.out.bias,
    }
    return {name: value.detach().cpu().numpy() for name, value in tensors.items()}


class _Reading(Task):
    GAIN = 10
    """Brings a unit embedding's components to the size that the usual initial weights expect."""

    def __init__(self, phrases: Phrases, channels: int) -> None:
        super().__init__()
        self._embeddings = embed("minilm", list(phrases.meanings))
        self._targets = np.zeros((len(phrases.meanings), channels + 1), np.float32)
        for row, asserted in enumerate(phrases.meanings.values()):
            self._targets[row, list(asserted) or -1] = 1
        # The phrases of one concept are few, and are the ones that people write.
        is_simple = np.array([len(set(asserted)) == 1 for asserted in phrases.meanings.values()])
        is_short = np.array([text.count(" ") < 3 for text in phrases.meanings])
        self._odds = np.cumsum(1 + 2 * is_simple * is_short)
        self.hidden, self.out = (
            nn.Linear(self._embeddings.shape[1], _HIDDEN),
            nn.Linear(_HIDDEN, channels + 1),
        )

    def batch(self, size: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        rows = np.searchsorted(self._odds, rng.random(size) * self._odds[-1])
        return {"embeddings": self._embeddings[rows], "targets": self._targets[rows]}

    def forward(self, batch: dict[str, Tensor], ramp: float) -> dict[str, Tensor]:
        noisy = batch["embeddings"] + _TEXT_NOISE * torch.randn_like(batch["embeddings"])
        logits = self.out(self.hidden(noisy * self.GAIN).relu())
        wrong = functional.binary_cross_entropy_with_logits(logits, batch["targets"], reduction="none")
        return {"words": wrong.sum(dim=1).mean()}


def _name_of(concept: dict, nouns: dict[str, list[str]]) -> str:
    if "words" in concept:
        return f"{concept['words'][0]} {nouns[concept['noun']][0]}"
    return expand(concept["phrases"][0])[0]


def _denials(meanings: dict[str, tuple[int, ...]], count: int, rng: np.random.Generator) -> list[str]:
    """The text encoder hardly hears a "no". Better that a denial is unread than taken for its opposite."""
    plain = [text for text, own in meanings.items() if own and not text.startswith(("no ", "without "))]
    forms = ["no {}", "not {}", "without {}", "absence of {}", "lacks {}", "non-{}"]
    return [forms[number % len(forms)].format(plain[rng.integers(len(plain))]) for number in range(count)]


def _stray_phrases(source: dict, count: int, rng: np.random.Generator) -> list[str]:
    """Any word, any two, and a known adjective before any word, such as "large bicycle"."""
    known = set(yaml.safe_dump(source).lower().replace("|", " ").translate(dict.fromkeys(b"{}'")).split())
    vocabulary = Tokenizer.from_file(str(minilm.TOKENIZER.fetch())).get_vocab()
    words = sorted(word for word in vocabulary if word.isascii() and word.isalpha() and len(word) > 2)
    words = [word for word in words if word not in known]
    adjectives = [word for concept in source["concepts"] for word in concept.get("words", [])]
    firsts = ([""], words, adjectives)
    return [
        f"{first[rng.integers(len(first))]} {words[rng.integers(len(words))]}".strip()
        for first in (firsts[kind] for kind in rng.integers(3, size=count))
    ]
