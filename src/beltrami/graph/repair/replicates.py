"""Pools near-copies, such as repeated measurements, which would use up every neighbourhood."""

import numpy as np

from beltrami.neighbors.lengths import FEW, from_length, sampled_lengths
from beltrami.neighbors.points import Points

# The usual length grows by this factor from the last replicate to the first real neighbour.
# Without replicates it grows by at most 2.4, from the first to the second neighbour on a curve.
_JUMP = 4.0
# Replicates lie within this many times their usual distance of each other.
_SPREAD = 10.0
# Fewer groups than this are clusters to be drawn, and no sample of a manifold.
_FEWEST_GROUPS = 50


def pooled_replicates(cloud: Points, seed: int) -> tuple[Points, float]:
    """If most points have near-copies, a cloud in which they are copies; else ``cloud`` itself.

    Also returns the distance within which a row is a copy of its nearest point.
    """
    if cloud.n_points < 2 * _FEWEST_GROUPS or not cloud.knows_all_pairs:
        return cloud, 0.0
    lengths = sampled_lengths(cloud)
    usual = np.median(lengths, axis=0) if len(lengths) else np.zeros(FEW)
    jumps = np.flatnonzero(usual[1:] > _JUMP * usual[:-1])
    if not len(jumps):
        return cloud, 0.0
    within, beyond = usual[jumps[-1] : jumps[-1] + 2]
    grain = from_length(cloud, float(min(_SPREAD * within, np.sqrt(within * beyond))))
    indices, distances = cloud.nearest(FEW)
    # A leader has no near-copy in an earlier row. Each other point joins its nearest leader.
    close, points = distances <= grain, np.arange(cloud.n_points)
    earliest = np.asarray(~(close & (cloud.first[indices] < cloud.first[:, None])).any(axis=1))
    close &= earliest[indices] & ~earliest[:, None]
    leader = np.where(close.any(axis=1), indices[points, close.argmax(axis=1)], points)
    leaders, group = np.unique(leader, return_inverse=True)
    if len(leaders) < _FEWEST_GROUPS:
        return cloud, 0.0
    return cloud.merged(leaders, group, FEW, seed), grain
