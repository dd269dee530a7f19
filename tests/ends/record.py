"""Writes tests/fixtures/ends.json.gz: models as people save them, with the ends they meant and TensorFlow's results.

Needs TensorFlow 2.19. Run it from anywhere: python tests/ends/record.py
"""

import gzip
import json
import os
from pathlib import Path

os.environ.update(TF_ENABLE_ONEDNN_OPTS="0", TF_CPP_MIN_LOG_LEVEL="3")

import decoding
import functions
import training
from recording import recorded

for module in (training, decoding, functions):
    for make in module.CASES:
        make()

target = Path(__file__).resolve().parent.parent / "fixtures" / "ends.json.gz"
target.write_bytes(gzip.compress(json.dumps(recorded, separators=(",", ":"), ensure_ascii=False).encode(), mtime=0))
