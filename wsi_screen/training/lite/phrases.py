"""Phrases about morphology, and how true each is of a measured cell."""

import itertools
import re
from pathlib import Path

import numpy as np
import torch
import yaml
from torch import Tensor

from wsi_screen.training.lite.cells import TRAITS

_COMPOUNDS = 4000


def expand(pattern: str) -> list[str]:
    """`{a|b} c` is `a c` and `b c`."""
    parts = [part.split("|") for part in re.split(r"[{}]", pattern)]
    return ["".join(choice) for choice in itertools.product(*parts)]


def lexicon_source() -> dict:
    return yaml.safe_load(Path(__file__).with_name("lexicon.yaml").read_text(encoding="utf-8"))


class Lexicon:
    """Each phrase asserts two concepts, which for a simple phrase are the same one."""

    def __init__(self, source: dict | None = None) -> None:
        source = source or lexicon_source()
        self.concepts, self._nouns = source["concepts"], source["nouns"]
        self.silent = [text for pattern in source["silent"] for text in expand(pattern)]
        simple = [self._simple_phrases(concept) for concept in self.concepts]
        meanings = {text: (k, k) for k, texts in enumerate(simple) for text in texts}
        counts = np.bincount([k for k, _ in meanings.values()], minlength=len(simple))
        odds = [counts[k] ** -0.5 for k, _ in meanings.values()]
        rng = np.random.default_rng(0)
        while len(meanings) < len(odds) + _COMPOUNDS:
            first, second = rng.integers(len(simple), size=2).tolist()
            if self.concepts[first]["trait"] != self.concepts[second]["trait"]:
                for text in self._compounds(first, second, simple, rng):
                    meanings.setdefault(text, (first, second))
        extra = len(meanings) - len(odds)
        self.texts, self.meanings = list(meanings), np.array(list(meanings.values()))
        self.odds = np.concatenate([np.array(odds) / sum(odds) * 0.65, np.full(extra, 0.35 / extra)])

    def truth(self, traits: Tensor, meanings: Tensor) -> Tensor:
        """[cells, phrases] between 0 and 1, or NaN where a trait is not known."""
        ranges = [c.get("between") or (c.get("above", -1e6), c.get("below", 1e6)) for c in self.concepts]
        low, high = traits.new_tensor(ranges).T
        soft = traits.new_tensor([concept["soft"] for concept in self.concepts])
        values = traits[:, [TRAITS.index(concept["trait"]) for concept in self.concepts]]
        holds = torch.sigmoid((values - low) / soft) * torch.sigmoid((high - values) / soft)
        return torch.minimum(holds[:, meanings[:, 0]], holds[:, meanings[:, 1]])

    def _simple_phrases(self, concept: dict) -> list[str]:
        texts = [text for pattern in concept.get("phrases", []) for text in expand(pattern)]
        for word, noun in itertools.product(
            concept.get("words", []), self._nouns.get(concept.get("noun"), [])
        ):
            texts += [
                f"{word} {noun}",
                f"the {noun} {'are' if noun.endswith(('i', 's')) and noun != 'nucleus' else 'is'} {word}",
            ]
            if concept["noun"] != "cell":
                texts.append(f"cell with {word} {noun}")
        return texts

    def _compounds(
        self, first: int, second: int, simple: list[list[str]], rng: np.random.Generator
    ) -> list[str]:
        a, b = self.concepts[first], self.concepts[second]
        if "noun" in a and a["noun"] == b.get("noun"):
            nouns = self._nouns[a["noun"]]
            return [
                f"{rng.choice(a['words'])} {rng.choice(b['words'])} {rng.choice(nouns)}" for _ in range(6)
            ]
        plain = [
            [text for text in simple[k] if not text.startswith(("the ", "cell with"))]
            for k in (first, second)
        ]
        joint = rng.choice([" with ", " with a ", " and ", ", "])
        return [f"{rng.choice(plain[0])}{joint}{rng.choice(plain[1])}"]
