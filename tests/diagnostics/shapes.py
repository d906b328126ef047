"""Shapes and tables whose geometry is known."""

import numpy as np
import pandas as pd

from tests.data import shared_file


def sphere(n, d=2, seed=0):
    X = np.random.default_rng(seed).normal(size=(n, d + 1))
    return X / np.linalg.norm(X, axis=1, keepdims=True)


def torus(n, seed=0):
    u, v = np.random.default_rng(seed).uniform(0, 2 * np.pi, (2, n))
    return np.column_stack([(2 + np.cos(v)) * np.cos(u), (2 + np.cos(v)) * np.sin(u), np.sin(v)])


def blob(n, d, seed=0):
    return np.random.default_rng(seed).normal(size=(n, d))


def standardized(table):
    return (table - table.mean()) / table.std()


def red_wine():
    return pd.read_csv(shared_file("winequality-red.csv"), sep=";").drop(columns="quality")


def penguins():
    return pd.read_csv(shared_file("penguins.csv"))
