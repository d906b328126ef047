"""Data to try the commands on, with no file and no download."""

import numpy as np
import pyarrow as pa

from beltrami.runtime.errors import check_choice, option
from beltrami.tables.table import Table

DEMOS = ("digits", "swiss-roll")


def demo_table(name: str) -> Table:
    """scikit-learn's 1,797 handwritten digits, or 2,000 points on its Swiss roll."""
    from sklearn.datasets import load_digits, make_swiss_roll

    if check_choice(option("demo"), name, DEMOS) == "digits":
        pixels, digit = load_digits(return_X_y=True)
        columns = {"digit": pa.array(digit).dictionary_encode()}
        return Table(name, columns, pixels.astype(np.uint8), block_shape=(8, 8))
    points, turn = make_swiss_roll(2000, noise=0.05, random_state=0)
    columns = {"turn": pa.array(turn.round(3)), "height": pa.array(points[:, 1].round(3))}
    return Table(name, columns, points, matrix_names=["x", "y", "z"])
