"""Embed every built-in vocabulary for lite.

After editing a bank: `python -m wsi_screen.training.shipped_text`.
"""

import numpy as np

from wsi_screen.models.text.embedding import compute, shipped_path
from wsi_screen.vocabulary.loading import bank, bank_names


def built_in_texts() -> list[str]:
    classes = [c for name in bank_names() for c in bank(name).classes]
    return sorted({text for c in classes for text in (c.name, c.text_for("lite"), *c.prompts)})


if __name__ == "__main__":
    texts = built_in_texts()
    np.savez_compressed(shipped_path("minilm"), texts=np.array(texts), vectors=compute("minilm", texts))
