"""The density of a right cell, given the rest of its row.

Each column is regressed on the others and on its context, once on each of three scales. The
residuals follow a Student law whose spread varies with the row, and the three laws are mixed.
A *target* is one column on one scale.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from ..._numeric.arrays import Floats, Ints, Mask
from ..rows import quantiles
from .context import Surroundings
from .knobs import K
from .laws import log_student, log_student_peak, log_sum
from .regression import Regressions, choose_terms
from .scales import N_SCALES, NORMAL_SCORES, Scales

# Degrees of freedom to choose from, each with the scale that matches a spread fitted under 4.
_FREEDOMS = np.array([3, 4.5, 8, 20, 100])
_WIDTHS = np.array([0.93, 1.02, 1.1, 1.17, 1.2])
_FITTING_FREEDOM = 4
# The share of normal rows within one standard deviation.
_WITHIN_ONE = 0.683


class Prediction(NamedTuple):
    """The centre and variance of each target in each row, (targets, n)."""

    centres: Floats
    variances: Floats


@dataclass(frozen=True, eq=False)
class Predictor:
    """The regressions, and how their spread varies."""

    regressions: Regressions
    bounds: Floats  # (2, d, 1): a little past the usual range of each feature
    span: Floats  # (targets, 3): low, middle and high predictions
    spread_terms: Floats  # (targets, 5), as in `spread_design`

    def predict(self, features: Floats, gaps: Mask, log_spreads: Floats) -> Prediction:
        """Predict every target from features that are 0 at their gaps."""
        centres, doubts = self.regressions.predict(features, gaps)
        design = self.spread_design(centres, features, log_spreads)
        variances = np.exp(
            sum(t[:, None] * d for t, d in zip(self.spread_terms.T, design, strict=True))
        )
        return Prediction(centres, variances * self.stretch(features) + doubts)

    def spread_design(self, centres: Floats, features: Floats, log_spreads: Floats) -> list[Floats]:
        """Return what the log variance is linear in.

        That is the prediction, above and below its middle; how unusual the row's other numbers
        are, since a row that is extreme throughout is seldom mistyped; and its level's spread.
        """
        low, middle, high = self.span.T[..., None]
        offsets = (np.clip(centres, low, high) - middle) * (4 / (high - low + 0.3))
        n_columns = len(log_spreads)
        squares = np.minimum(np.square(features[1 + 2 * n_columns : 1 + 3 * n_columns]), 6)
        others = (squares.sum(axis=0) - squares) / max(n_columns - 1, 1) - 1
        above = np.maximum(offsets, 0)
        by_column = (np.tile(lines, (N_SCALES, 1)) for lines in (others, 2 * log_spreads))
        return [np.ones((1, 1)), above, above - offsets, *by_column]

    def stretch(self, features: Floats) -> Floats:
        """Return the factor on the variance where a prediction leans on an unheard-of value."""
        excess = np.square(features - np.clip(features, *self.bounds))
        return 1 + K.exc * np.minimum(self.regressions.importances @ excess, 100)


@dataclass(frozen=True, eq=False)
class RightCells:
    """The fitted law of right cells."""

    scales: Scales
    predictor: Predictor
    freedoms: Floats  # (targets, 1)
    widths: Floats  # (targets, 1)
    log_weights: Floats  # (targets, 1), of the scales in each column's mixture

    def predict(self, X: Floats, around: Surroundings, shifts: Floats | float = 0.0) -> Prediction:
        """Predict each cell of `X` (p, n). `shifts` take a fitted row out of its own fit."""
        features, gaps = _features(self.scales.apply(X)[0], around)
        centres, variances = self.predictor.predict(features, gaps, around.log_spreads)
        return Prediction(centres + shifts, variances)

    def log_density(self, X: Floats, prediction: Prediction, steps: Floats | None = None) -> Floats:
        """Return the log density of each value, recorded to `steps` or as its column is."""
        Y, slopes = self.scales.apply(X)
        rounding = _rounding(slopes, self.scales.steps if steps is None else steps)
        variances = (prediction.variances + rounding) * self.widths**2
        squares = np.square(Y.reshape(variances.shape) - prediction.centres) / variances
        terms = self.log_weights + log_student_peak(self.freedoms)
        terms = terms - (self.freedoms + 1) / 2 * np.log1p(squares / self.freedoms)
        terms += np.log(slopes.reshape(variances.shape) / np.sqrt(variances))
        return log_sum(terms.reshape(Y.shape))

    def usual_range(self, prediction: Prediction, columns: Ints) -> Floats:
        """Return where 98% of right values fall in one column of each row, (n, 2)."""
        ranges = np.empty((len(columns), 2))
        for column in np.unique(columns).tolist():
            rows = np.flatnonzero(columns == column)
            target = self.chief_targets[column]
            reach = special.stdtrit(self.freedoms[target], 0.99) * self.widths[target]
            reach = reach * np.sqrt(prediction.variances[target, rows])
            ends = prediction.centres[target, rows, None] + reach[:, None] * [-1, 1]
            ranges[rows] = self.scales.restore(ends, target // len(self.scales.steps), column)
        return ranges

    @cached_property
    def chief_targets(self) -> Ints:
        """The target with most weight in each column's mixture."""
        weights = self.log_weights.reshape(N_SCALES, -1)
        return weights.argmax(axis=0) * weights.shape[1] + np.arange(weights.shape[1])

    @cached_property
    def partners(self) -> Ints:
        """The other column on which each column's prediction leans most, or -1."""
        n_columns = len(self.chief_targets)
        shares = self.predictor.regressions.importances[self.chief_targets]
        shares = (
            shares[:, 1 : 1 + N_SCALES * n_columns].reshape(n_columns, N_SCALES, -1).sum(axis=1)
        )
        return np.where(shares.any(axis=1), shares.argmax(axis=1), -1)


class Fit(NamedTuple):
    """The law, the `shifts` (targets, n) of the rows behind it, and how far out each cell is."""

    law: RightCells
    shifts: Floats
    surprise: Floats


def fit_right_cells(
    X: Floats, judged: Floats, around: Surroundings, scales: Scales, log_wrong: Floats, prior: float
) -> Fit:
    """Fit to the rows `X` (p, n), of which the cells that `judged` has are to be predicted.

    `log_wrong` is their density if they are wrong, as a share `prior` of them are at least.
    """
    Y, slopes = scales.apply(judged)
    present = ~np.isnan(Y.reshape(-1, X.shape[1]))
    targets = np.where(present, Y.reshape(present.shape), 0.0)
    rounding = np.where(present, _rounding(slopes, scales.steps), 0.0)
    on_scales = scales.apply(X)[0]
    features, gaps = _features(on_scales, around)
    allowed = _allowed(len(X), len(features))

    # First, with every feature reined in, find the cells that no scale accounts for.
    bounds = _bounds(features, gaps)
    own_bounds = _bounds(targets, ~present)
    numeric = bounds[:, 1 : 1 + len(targets)]
    numeric[:] = np.minimum(numeric[0], own_bounds[0]), np.maximum(numeric[1], own_bounds[1])
    reined = np.where(gaps, 0.0, np.clip(features, *bounds))
    tame = present & (np.clip(targets, *own_bounds) == targets)
    first = _regress(targets, tame * 1.0, reined, gaps, allowed, present)
    squares = np.square(first.residuals) / (first.variances + rounding + first.doubts)
    surprise = np.sqrt(squares.reshape(Y.shape).min(axis=0))
    distance = np.abs(targets.reshape(Y.shape)[:2]).min(axis=0)
    gross = (surprise > K.susp) & (distance > K.marg)

    # Then fit without those cells, on features that keep their true extremes.
    features, gaps = _features(np.where(gross, np.nan, on_scales), around)
    sound = present & ~np.tile(gross, (N_SCALES, 1))
    predictor = Predictor(first.regressions, bounds, np.empty(0), np.empty(0))
    doubts = first.regressions.predict(features, gaps)[1]
    weights = sound * _student_weights(squares) / predictor.stretch(features)
    weights *= first.variances / (first.variances + doubts)
    second = _regress(targets, weights, features, gaps, allowed, present)
    centres = targets - second.residuals
    span = quantiles(np.where(present, centres, np.nan), (0.02, 0.5, 0.98))
    predictor = replace(predictor, regressions=second.regressions, span=span)

    design = predictor.spread_design(centres, features, around.log_spreads)
    stretch, fixed = predictor.stretch(features), rounding + second.doubts
    terms, variances = _fit_spread(
        second, np.stack(np.broadcast_arrays(*design), axis=1), stretch, fixed, sound
    )
    log_slopes = np.log(np.where(present, slopes.reshape(present.shape), 1.0) / np.sqrt(variances))
    wrong = prior * np.exp(
        np.tile(np.nan_to_num(log_wrong), (N_SCALES, 1)) - log_slopes
    )
    freedoms, widths, densities = _fit_tails(second.residuals / np.sqrt(variances), wrong, present)
    log_weights = _mixing_weights((densities + log_slopes).reshape(Y.shape), present[: len(X)])
    predictor = replace(predictor, spread_terms=terms)
    law = RightCells(scales, predictor, freedoms, widths, log_weights)
    squares = np.square(second.residuals) / variances
    # Normal scores would bend to take in a host of wrong cells, so they have no say here.
    fits = (log_slopes - np.minimum(squares, 6) / 2) * present
    best = fits.sum(axis=1).reshape(N_SCALES, -1)[:NORMAL_SCORES].argmax(axis=0)
    surprise = np.sqrt((squares * present).reshape(Y.shape)[best, np.arange(len(X))])
    return Fit(law, second.shifts, surprise)


def _features(Y: Floats, around: Surroundings) -> tuple[Floats, Mask]:
    features = np.concatenate([np.ones((1, Y.shape[2])), Y.reshape(-1, Y.shape[2]), around.features])
    gaps = np.isnan(features)
    features[gaps] = 0.0
    return features, gaps


def _rounding(slopes: Floats, steps: Floats) -> Floats:
    """Return the variance with which no value's step gets a probability above 1."""
    return np.square(slopes * steps).reshape(-1, slopes.shape[2]) / 6


def _allowed(n_columns: int, n_features: int) -> Mask:
    """No column may predict itself from another of its scales."""
    owners = np.tile(np.arange(n_columns), N_SCALES)
    allowed = np.ones((len(owners), n_features), dtype=bool)
    allowed[:, 0], allowed[:, 1 : 1 + len(owners)] = False, owners != owners[:, None]
    return allowed


def _bounds(features: Floats, gaps: Mask) -> Floats:
    low, high = quantiles(np.where(gaps, np.nan, features), (0.02, 0.98)).T
    margin = np.where(high > low, K.clipm * (high - low), 3.0)
    return np.array([low - margin, high + margin])[..., None]


def _student_weights(squares: Floats) -> Floats:
    return (_FITTING_FREEDOM + 1) / (_FITTING_FREEDOM + squares)


class _Pass(NamedTuple):
    regressions: Regressions
    residuals: Floats  # each row left out of its own fit
    shifts: Floats  # what that adds to its prediction
    doubts: Floats
    variances: Floats  # one for each target


def _regress(
    targets: Floats, weights: Floats, features: Floats, gaps: Mask, allowed: Mask, present: Mask
) -> _Pass:
    terms = choose_terms(targets, weights, features, allowed)
    regressions, leverages = Regressions.fit(targets, weights, features, terms)
    centres, doubts = regressions.predict(features, gaps)
    residuals = (targets - centres) / np.maximum(1 - weights * leverages, 0.1)
    variances = quantiles(np.where(present, np.abs(residuals), np.nan), [_WITHIN_ONE]) ** 2
    return _Pass(regressions, residuals, targets - residuals - centres, doubts, variances + 1e-10)


def _fit_spread(
    fitted: _Pass, design: Floats, stretch: Floats, fixed: Floats, sound: Mask
) -> tuple[Floats, Floats]:
    """Take two steps of Fisher scoring for the log variance; return its terms and each total."""
    ridge = np.array([0.0, *[K.vr] * (design.shape[1] - 1)])
    terms = np.zeros(design.shape[:2])
    terms[:, :1] = np.log(fitted.variances)
    variances = fitted.variances * stretch
    for _ in range(2):
        squares = np.square(fitted.residuals) / (variances + fixed)
        pulls = (squares * _student_weights(squares) - 1) * (1 + 3 / _FITTING_FREEDOM)
        shares = sound * variances / (variances + fixed)
        weighted = design * shares[:, None]
        information = (weighted * shares[:, None]) @ design.mT + np.diag(ridge + 1)
        slope = weighted @ pulls[..., None] - (ridge * terms)[..., None]
        terms += np.clip(np.linalg.solve(information, slope)[..., 0], -2, 2)
        variances = np.exp(terms[:, None] @ design)[:, 0] * stretch
    return terms, variances + fixed


def _fit_tails(z: Floats, wrong: Floats, present: Mask) -> tuple[Floats, Floats, Floats]:
    """Choose each target's degrees of freedom beside its wrong cells; return the log densities."""
    laws = zip(_FREEDOMS, _WIDTHS, strict=True)
    densities = np.array(
        [log_student(z / width, freedom) - np.log(width) for freedom, width in laws]
    )
    # The farthest cell must not vouch for itself, by making the tail heavy.
    counted = present.copy()
    counted[np.arange(len(z)), (np.abs(z) * present).argmax(axis=1)] = False
    fits = (np.log(np.exp(np.maximum(densities, -300)) + wrong) * counted).sum(axis=2)
    # An average, unlike the best fit, moves only a little when a row comes or goes.
    chances = special.softmax(fits, axis=0).T
    freedoms, widths = 1 / (chances @ (1 / _FREEDOMS[:, None])), chances @ _WIDTHS[:, None]
    return freedoms, widths, log_student(z / widths, freedoms) - np.log(widths)


def _mixing_weights(log_densities: Floats, present: Mask) -> Floats:
    densities = np.exp(np.maximum(log_densities - log_densities.max(axis=0), -80))
    weights = np.ones((*densities.shape[:2], 1))
    for _ in range(8):
        shares = weights * densities
        weights = (shares * (present / shares.sum(axis=0))).sum(axis=2, keepdims=True) + 1e-3
    return np.log(weights / weights.sum(axis=0)).reshape(-1, 1)
