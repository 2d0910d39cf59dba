"""Write the trained weights in policies/ from the examples in this folder."""

import argparse
from importlib import import_module
from pathlib import Path

import numpy as np

from pi_memory.shipped import shipped
from pi_memory.text.embedder import load_embedder
from pi_memory.text.weights import PROBE

MODELS = ("worth", "relation", "intent", "reminder")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("--only", choices=MODELS, help="train one model instead of all")
    parser.add_argument("--validate", action="store_true", help="print cross-validated scores")
    parser.add_argument("--data", type=Path, help="the folder that holds real/, for the reminder")
    arguments = parser.parse_args()
    data = arguments.data
    if (data or arguments.only == "reminder") and not (data and (data / "real").is_dir()):
        parser.error("The reminder learns from real prompts. Give --data the folder with real/.")
    embedder = load_embedder()
    for name in [arguments.only] if arguments.only else MODELS:
        trainer = import_module(f"training.train_{name}")
        if name != "reminder":
            weights = trainer.train(embedder, validate=arguments.validate)
            weights["probe"] = embedder.embed(PROBE)
        elif data:
            weights = trainer.train(data / "real", validate=arguments.validate)
        else:
            print("reminder: left as it is, since it needs --data")
            continue
        np.savez_compressed(shipped("policies") / f"{name}.npz", **weights)


if __name__ == "__main__":
    main()
