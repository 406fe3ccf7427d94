"""Gaussian mixtures of what a label looks like, and of where it lies in depth."""

from typing import NamedTuple

import numpy as np

from lfseg.core.kernels import kernel

_ROUNDS = 3  # of assigning and fitting, once all components exist
_TRAINING = 1500  # nodes
_SAMPLES_EACH = 12  # that a component needs

_COLOUR_COMPONENTS, _PLANES = 5, 3
_COLOUR_NOISE = np.ones(3)  # Lab
_PLACE_NOISE = np.array([0.02, 0.02, 0.3])  # in the units of `Features.place`
#: The most that a feature can cost, in nats. A few strokes do not show all of an object.
ODD_COLOUR, ODD_DEPTH = 14.0, 6.0


class Mixture(NamedTuple):
    """Gaussians in three dimensions, as float32."""

    #: ``(k, 3)``.
    means: np.ndarray
    #: ``(k, 3, 3)``: the inverse of each covariance's Cholesky factor. Its last row alone measures the third
    #: coordinate given the first two.
    whitening: np.ndarray
    #: ``(k,)``: minus the log of each component's share times its density at its mean.
    offsets: np.ndarray

    @classmethod
    def fit(cls, samples: np.ndarray, components: int, noise: np.ndarray) -> "Mixture":
        """Fit to ``(n, 3)`` float32 samples. No component is narrower than `noise`.

        The widest cluster is split until there are enough, so there is nothing random.
        """
        member = np.zeros(len(samples), np.int32)
        components = min(components, 1 + len(samples) // _SAMPLES_EACH)
        for new in range(1, components):
            counts, means, covariances = _moments(samples, member, new)
            spreads, axes = np.linalg.eigh(covariances / np.outer(noise, noise))
            widest = (spreads[:, -1] * counts).argmax()
            member[(member == widest) & ((samples - means[widest]) @ (axes[widest, :, -1] / noise) > 0)] = new
        for _ in range(_ROUNDS + 1):
            counts, means, covariances = _moments(samples, member, components)
            used = counts > 0
            factors = np.linalg.cholesky(covariances[used] + np.diag(noise**2))
            volumes = np.prod(np.sqrt(2 * np.pi) * np.diagonal(factors, axis1=1, axis2=2), axis=1)
            offsets = np.log(volumes * len(samples) / counts[used])
            mixture = cls(
                *(
                    part.astype(np.float32, order="C")
                    for part in (means[used], np.linalg.inv(factors), offsets)
                )
            )
            member = _likeliest(mixture, samples)[0]
        return mixture


class Features(NamedTuple):
    """What is known of some nodes, as float32."""

    #: ``(n, 3)``.
    lab: np.ndarray
    #: ``(n, 3)``: y and x as shares of the view's size, and disparity in depth edges' least steps.
    place: np.ndarray
    #: ``(n,)``: how far the depth counts, from 0 to 1.
    trust: np.ndarray

    def of(self, nodes: np.ndarray) -> "Features":
        """Those of some of the nodes."""
        return Features(*(part.take(nodes, axis=0) for part in self))


class Model(NamedTuple):
    """One label's colours, and its depth as a mixture of planes, so that it holds along a slanted surface."""

    colour: Mixture
    depth: Mixture

    @classmethod
    def learn(cls, features: Features) -> "Model":
        """Fit to nodes of the label."""
        return cls(
            Mixture.fit(features.lab, _COLOUR_COMPONENTS, _COLOUR_NOISE),
            Mixture.fit(features.place, _PLANES, _PLACE_NOISE),
        )

    def colour_costs(self, features: Features) -> np.ndarray:
        """Minus the log likelihood of each node's colour."""
        return np.minimum(_likeliest(self.colour, features.lab)[1], ODD_COLOUR)

    def depth_costs(self, features: Features) -> np.ndarray:
        """The same of its depth, as far as that is trusted."""
        return features.trust * np.minimum(_off_plane(self.depth, features.place), ODD_DEPTH)

    def costs(self, features: Features) -> np.ndarray:
        """The unary term."""
        return self.colour_costs(features) + self.depth_costs(features)


def thinned(nodes: np.ndarray) -> np.ndarray:
    """As many of some nodes, evenly spread, as are worth learning from."""
    return nodes[:: len(nodes) // _TRAINING + 1]


@kernel
def _moments(
    samples: np.ndarray, member: np.ndarray, clusters: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each cluster's size, mean and covariance."""
    counts, means, covariances = np.zeros(clusters), np.zeros((clusters, 3)), np.zeros((clusters, 3, 3))
    for n in range(len(samples)):
        counts[member[n]] += 1
        for i in range(3):
            means[member[n], i] += samples[n, i]
    for k in range(clusters):
        for i in range(3):
            means[k, i] /= max(counts[k], 1)
    for n in range(len(samples)):
        k = member[n]
        for i in range(3):
            for j in range(3):
                covariances[k, i, j] += (
                    (samples[n, i] - means[k, i]) * (samples[n, j] - means[k, j]) / counts[k]
                )
    return counts, means, covariances


@kernel
def _likeliest(mixture: Mixture, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The component that explains each sample best, and minus the log of its weighted density there."""
    member, costs = np.zeros(len(samples), np.int32), np.empty(len(samples), np.float32)
    for k in range(len(mixture.means)):
        mean, w, offset = mixture.means[k], mixture.whitening[k], mixture.offsets[k]
        for n in range(len(samples)):
            a, b, c = samples[n, 0] - mean[0], samples[n, 1] - mean[1], samples[n, 2] - mean[2]
            u, v, z = w[0, 0] * a, w[1, 0] * a + w[1, 1] * b, w[2, 0] * a + w[2, 1] * b + w[2, 2] * c
            cost = offset + np.float32(0.5) * (u * u + v * v + z * z)
            if k == 0 or cost < costs[n]:
                member[n], costs[n] = k, cost
    return member, costs


@kernel
def _off_plane(mixture: Mixture, samples: np.ndarray) -> np.ndarray:
    """Minus the log density of each sample's third coordinate given the others, in its best component."""
    costs = np.empty(len(samples), np.float32)
    for k in range(len(mixture.means)):
        mean, w = mixture.means[k], mixture.whitening[k, 2]
        offset = np.float32(np.log(np.sqrt(2 * np.pi) / w[2]))
        for n in range(len(samples)):
            z = w[0] * (samples[n, 0] - mean[0]) + w[1] * (samples[n, 1] - mean[1])
            z += w[2] * (samples[n, 2] - mean[2])
            cost = offset + np.float32(0.5) * z * z
            costs[n] = cost if k == 0 else min(cost, costs[n])
    return costs
