"""A check of the cytospm training code: the paper's recipe must learn four real images by heart.

python -m benchmarks.overfit
"""

import json
import logging
import sys
from pathlib import Path

import wsi_screen
from benchmarks.harness import data

if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    source = data() / "train/bal-equine/train.json"
    coco = json.loads(source.read_text())
    smallest = sorted(coco["images"], key=lambda image: max(image["width"], image["height"]))[:4]
    coco["images"] = [image | {"file_name": str(source.parent / image["file_name"])} for image in smallest]
    labels = Path("runs/overfit.json")
    labels.parent.mkdir(exist_ok=True)
    labels.write_text(json.dumps(coco))
    model = wsi_screen.train("cytospm-overfit")
    figures = wsi_screen.evaluate(labels, vocab="leukocytes", model=model, letterbox=True)["base"]
    print(json.dumps({key: figures[key] for key in ("classes", "mean")}, indent=2))
    sys.exit(figures["mean"]["AP50"] <= 0.9)
