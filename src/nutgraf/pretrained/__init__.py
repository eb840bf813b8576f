"""All pretrained weights, with one model directory for each model. `docs/model-card.md` describes them."""

from pathlib import Path

PRETRAINED_ROOT = Path(__file__).parent
