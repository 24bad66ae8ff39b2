"""Embed every built-in vocabulary, so that the bundled models work offline.

After editing a bank: `python -m wsi_screen.training.shipped_text`.
"""

import numpy as np

from wsi_screen.heads.adapter import clauses
from wsi_screen.networks.text.embedding import embed, shipped_path
from wsi_screen.vocabulary.loading import bank, bank_names


def built_in_texts() -> list[str]:
    classes = [c for name in bank_names() for c in bank(name).classes]
    texts = {text for c in classes for text in (c.name, c.text_for("lite"), *c.prompts)}
    return sorted(texts | {clause for text in texts for clause in clauses(text)})


if __name__ == "__main__":
    with np.load(shipped_path("minilm")) as shipped:  # users' copies of earlier banks must work offline too
        texts = sorted({*built_in_texts(), *shipped["texts"].tolist()})
    np.savez_compressed(shipped_path("minilm"), texts=np.array(texts), vectors=embed("minilm", texts))
