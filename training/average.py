"""Averages a network with an earlier checkpoint of it (Wortsman et al. 2022).

    python -m training.average networks/default.tza out/default.tza --share 0.67 -o blend/default.tza

Each run fits its own scenes too well, and the mean of two is often better than either.
"""

import argparse
from pathlib import Path

from training.model_file import Model, load_model, save_model


def averaged(earlier: Model, later: Model, share: float) -> Model:
    """`share` is the later one's."""
    before, runs = earlier.description["training"], later.description["training"]
    if len(runs) <= len(before) or runs[: len(before)] != before or earlier.architecture != later.architecture:
        raise ValueError("the second network did not go on from the first")
    tensors = {
        name: x.astype("f4") * share + earlier.tensors[name].astype("f4") * (1 - share)
        for name, x in later.tensors.items()
    }
    return Model(later.description | {"training": [*runs[:-1], runs[-1] | {"share": share}]}, tensors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("earlier", type=Path)
    parser.add_argument("later", type=Path)
    parser.add_argument("--share", type=float, default=0.5, help="of the later one")
    parser.add_argument("-o", "--output", type=Path, required=True)
    arguments = parser.parse_args()
    try:
        model = averaged(load_model(arguments.earlier), load_model(arguments.later), arguments.share)
        arguments.output.parent.mkdir(parents=True, exist_ok=True)
        save_model(arguments.output, model)
    except (OSError, ValueError) as error:
        parser.exit(1, f"error: {error}\n")


if __name__ == "__main__":
    main()
