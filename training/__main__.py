"""Write the trained weights in policies/ from the examples in this folder."""

import argparse
from importlib import import_module

import numpy as np

from pi_memory.shipped import shipped
from pi_memory.text.embedder import load_embedder
from pi_memory.text.weights import PROBE

MODELS = ("worth", "relation", "intent")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("--only", choices=MODELS, help="train one model instead of all")
    parser.add_argument("--validate", action="store_true", help="print cross-validated scores")
    arguments = parser.parse_args()
    embedder = load_embedder()
    for name in [arguments.only] if arguments.only else MODELS:
        trainer = import_module(f"training.train_{name}")
        weights = trainer.train(embedder, validate=arguments.validate)
        path = shipped("policies") / f"{name}.npz"
        np.savez_compressed(path, probe=embedder.embed(PROBE), **weights)


if __name__ == "__main__":
    main()
