"""The kernel functions that a regularised model is a sum of."""

import numpy as np
from scipy.linalg import solve_triangular
from scipy.linalg.lapack import dpstrf

from beltrami.graph.kernels import Kernel, KernelLike, Nystrom
from beltrami.graph.landmarks import landmark_count, random_points
from beltrami.neighbors.points import Points
from beltrami.runtime.arrays import Array
from beltrami.runtime.memory import require_memory
from beltrami.runtime.seeds import sample
from beltrami.semisupervised.propagator import label_graph
from beltrami.solvers.direct import interruptible

# Landmarks by default.
_LANDMARKS = 1000
# There are fewer where their features would pass this many cells: 512 MB.
_CELLS = 2**26
# But never fewer than this.
_FEWEST = 200
# Without the graph only labelled points matter, and this many are solved exactly in seconds.
_EXACT_LABELS = 4000
# The kernel's width is measured by the distance to this many landmarks.
_OVERLAP = 20
# σ is this times that distance: wide enough that a sum of kernels can be flat.
_WIDTH = 2.0
# Landmarks are too few if none is redundant and each stands for more rows than this.
_ROWS_A_LANDMARK = 3
# Eigenvectors that then join them: a few for each of ten classes.
_MODES = 47
# Their relative residual. They are only features, so rough ones will do.
_TOL = 0.1
# A landmark that the others give to within this share adds only rounding error.
_REDUNDANT = 1e-9
# Every fifth landmark is enough to measure the spacing, and to test the kernel on.
_PROBE_STEP = 5
# An eigenvalue this far below zero, as a share of the largest, is no rounding error.
_INDEFINITE = 1e-5


def local_kernel(
    cloud: Points, name: KernelLike, gamma: float | None, degree: float, coef0: float, seed: int
) -> Kernel:
    """The kernel; by default a radial one, as narrow as the landmarks' spacing allows."""
    if name in ("auto", "rbf", "laplacian"):
        points = np.argsort(cloud.first)[sample(cloud.n_points, _LANDMARKS, seed)]
        if not cloud.has_unit_mass:
            # Weights must act like copies wherever those stand, so the order comes from the data.
            points = points[np.argsort(cloud.distances[points, :_PROBE_STEP].sum(axis=1))]
        distances = cloud.between(points[::_PROBE_STEP], points)
        reach = np.sort(distances, axis=1)[:, max(1, min(_OVERLAP, len(points) // 2))]
        reach = reach[np.isfinite(reach) & (reach > 0)]
        span = float(np.median(reach)) if len(reach) else cloud.spacing
        if name == "auto":
            gaussian = Kernel("rbf", 0.5).of_distances(
                distances[:, ::_PROBE_STEP] / (_WIDTH * span)
            )
            values = np.linalg.eigvalsh(gaussian)
            # Under some metrics a Gaussian is not positive definite, and so is no kernel.
            unsuitable = cloud.rule.root_embeds or values[0] < -_INDEFINITE * values[-1]
            name = "laplacian" if unsuitable else "rbf"
        if name == "laplacian" and cloud.rule.is_euclidean:  # It then adds over the columns.
            span *= cloud.n_columns**0.5
        if gamma is None:
            gamma = 1 / (2 * _WIDTH**2 * (span**2 if name == "rbf" else span))
    return Kernel.of(cloud, name, gamma, degree, coef0, None, seed)


def choose_landmarks(
    n: int, labelled: Array, n_landmarks: int | str | None, supervised: bool, seed: int
) -> Array:
    """Labelled points, for up to half of the places, and an even sample of the rest."""
    usual = int(np.clip(_CELLS // n, _FEWEST, _LANDMARKS))
    if supervised:
        m = landmark_count(n_landmarks, len(labelled), _EXACT_LABELS, usual)
    else:
        m = landmark_count(n_landmarks, n, _LANDMARKS, usual)
    require_memory(
        8.0 * m * (3 * n + 6 * m),
        f"A kernel between {n:,} rows and {m:,} landmarks",
        "Use n_landmarks='auto', or fewer landmarks.",
    )
    first = random_points(labelled, m if supervised else m // 2, seed)
    if len(first) == m:
        return first
    return np.union1d(first, random_points(np.setdiff1d(np.arange(n), first), m - len(first), seed))


def graph_modes(cloud: Points, basis: Nystrom, n_chosen: int, seed: int) -> Array:
    """The graph's smoothest functions, as more features, where the landmarks are too few for them.

    The exact solution is made largely of these, and they cost the least under the graph term.
    """
    n = cloud.n_points
    if len(basis.landmarks) < n_chosen or n <= _ROWS_A_LANDMARK * n_chosen:
        return np.empty((n, 0))
    m = min(_MODES, n_chosen)
    vectors = label_graph(cloud).spectrum(m, "random_walk", tol=_TOL, random_state=seed)[1]
    # Together they then vary about as much as the kernel does.
    return np.asarray(vectors * np.sqrt(n / m) / np.linalg.norm(vectors, axis=0))


def orthonormal_basis(cloud: Points, kernel: Kernel, landmarks: Array) -> Nystrom:
    """Features whose coefficients' length is the RKHS norm, by pivoted Cholesky factors.

    These take a tenth of the time of eigenvectors, and drop the landmarks that are not needed.
    """
    gram = kernel.among(cloud, landmarks)
    least = _REDUNDANT * gram.diagonal().max()
    if not least > 0:
        raise ValueError(f"kernel={kernel.name!r} is not positive on these rows. Use kernel='rbf'.")

    def factor() -> Nystrom:
        root, order, rank, _ = dpstrf(gram, tol=least)
        inverse = solve_triangular(root[:rank, :rank], np.eye(rank), check_finite=False)
        return Nystrom(kernel, landmarks[order[:rank] - 1], inverse)

    return interruptible(factor, "Factorising")
