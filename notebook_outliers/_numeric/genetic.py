"""The operators of a binary genetic algorithm, on a whole population at once.

A chromosome is the low `n_bits` bits of an integer. Lower fitness is better.
"""

import numpy as np

from .arrays import Floats, Ints, Mask


def from_gray(chromosomes: Ints) -> Ints:
    """Read chromosomes as Gray codes, in which neighbouring numbers differ by one bit."""
    for shift in (1, 2, 4, 8, 16, 32):
        chromosomes = chromosomes ^ (chromosomes >> shift)
    return chromosomes


def as_bits(chromosomes: Ints, n_bits: int) -> Mask:
    """Return the genes, shape (len(chromosomes), n_bits), most significant first."""
    return (chromosomes[:, None] >> np.arange(n_bits)[::-1] & 1).astype(bool)


def select_by_tournament(fitness: Floats, count: int, size: int, rng: np.random.Generator) -> Ints:
    """Pick `count` parents, each the fittest of `size` individuals drawn at random."""
    entrants = rng.integers(len(fitness), size=(count, size))
    return entrants[np.arange(count), fitness[entrants].argmin(axis=1)]


def select_by_roulette(fitness: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Pick `count` parents, each with a chance in proportion to its lead over the least fit."""
    lead = fitness.max() - fitness
    return rng.choice(len(fitness), count, p=lead / lead.sum() if lead.any() else None)


def cross_over(parents: Ints, n_bits: int, rate: float, rng: np.random.Generator) -> Ints:
    """Let a share `rate` of the pairs in `parents`, shape (2, pairs), swap tails at one point."""
    pairs = parents.shape[1]
    tails = (1 << rng.integers(1, max(n_bits, 2), size=pairs)) - 1
    swapped = (parents[0] ^ parents[1]) & tails * (rng.random(pairs) < rate)
    return (parents ^ swapped).ravel()


def mutate(chromosomes: Ints, n_bits: int, rate: float, rng: np.random.Generator) -> Ints:
    """Flip each gene with probability `rate`."""
    flips = rng.random((len(chromosomes), n_bits)) < rate
    return chromosomes ^ (flips @ (1 << np.arange(n_bits)))
