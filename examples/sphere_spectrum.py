"""Show the graph Laplacian's spectrum converging to the sphere's as the sample grows."""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import beltrami as bt

DEGREES = np.repeat(np.arange(4), [1, 3, 5, 7])
EXACT = DEGREES * (DEGREES + 1)


def uneven_sphere(n, seed):
    """Points on the unit sphere, three times as dense at the north pole as at the south."""
    rng = np.random.default_rng(seed)
    height = np.sqrt(1 + 8 * rng.random(n)) - 2  # Its density is proportional to 2 + height.
    longitude, ring = rng.uniform(0, 2 * np.pi, n), np.sqrt(1 - height**2)
    return np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), height])


def spectrum(n, seed):
    return bt.laplace_beltrami(uneven_sphere(n, seed), len(EXACT), n_samples=n).values


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="use small samples")
    parser.add_argument("--out", type=Path, default=Path("."), help="folder for the picture")
    options = parser.parse_args()
    sizes = [500, 1000, 2000] if options.quick else [500, 1000, 2500, 5000, 10_000, 25_000]
    seeds = range(1 if options.quick else 3)
    spectra = np.array([[spectrum(n, seed) for seed in seeds] for n in sizes])
    errors = 100 * np.abs(spectra[:, :, 1:] / EXACT[1:] - 1)
    for n, error in zip(sizes, errors, strict=True):
        print(f"{n:>6,} points: mean error {error.mean():.1f}%, largest {error.max():.1f}%")

    figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
    left.stairs(EXACT, np.arange(17) - 0.5, baseline=None, color="0.4", label="exact: l(l + 1)")
    shown = (0, (len(sizes) - 1) // 2, -1)
    for at, color, marker in zip(shown, ("#E69F00", "#56B4E9", "#000000"), "^s.", strict=True):
        left.plot(spectra[at, 0], marker, color=color, label=f"{sizes[at]:,} points")
    left.set(xlabel="index", ylabel="eigenvalue", xticks=[0, 1, 4, 9, 15])
    left.set_title("The first 16 eigenvalues")
    right.loglog(sizes, errors.max(axis=(1, 2)), "o-", color="#D55E00", label="largest")
    right.loglog(sizes, errors.mean(axis=(1, 2)), "o-", color="#0072B2", label="mean")
    right.set(xlabel="points", ylabel="error (%)", title="Their error")
    right.set_xticks(sizes, [f"{n:,}" for n in sizes])
    right.set_yticks([1, 2, 5, 10, 20], ["1", "2", "5", "10", "20"])
    right.minorticks_off()
    for axes in left, right:
        axes.legend(frameon=False)
        axes.spines[["top", "right"]].set_visible(False)
    options.out.mkdir(parents=True, exist_ok=True)
    figure.savefig(options.out / "sphere-spectrum.png", dpi=120)


if __name__ == "__main__":
    main()
