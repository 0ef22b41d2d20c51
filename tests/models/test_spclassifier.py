"""The SPClassifier against a plain, loop-by-loop reading of its specification."""

import math

import numpy as np
import pytest

from logscope_spclassifier.pooler import Learner, Parameters, Wiring

LENGTH = 10


class Plain:
    def __init__(self, given, wiring, permanences):
        self.given, self.codes = given, wiring.codes.tolist()
        self.synapses = [
            {int(source): float(value) for source, value in zip(inputs, values, strict=True) if source >= 0}
            for inputs, values in zip(wiring.inputs, permanences, strict=True)
        ]
        self.columns = range(len(self.synapses))
        self.boost = [1.0 for _ in self.columns]
        self.overlap_duty, self.active_duty = [0.0 for _ in self.columns], [0.0 for _ in self.columns]
        self.weights = [[0.0, 0.0] for _ in self.columns]
        self.floor = self.t = self.bumps = self.inhibitions = 0
        for column in self.columns:
            self.lift(column)

    def add(self, column, amount):
        for source, value in self.synapses[column].items():
            self.synapses[column][source] = min(1.0, max(0.0, value + amount(source)))

    def lift(self, column):
        values = sorted(self.synapses[column].values(), reverse=True)
        if sum(value >= 0.5 - 1e-6 for value in values) < 6:
            self.add(column, lambda source: 0.5 - values[5])

    def activate(self, window):
        on = {bit * LENGTH + at for at, event in enumerate(window) for bit, lit in enumerate(self.codes[event]) if lit}
        overlap = [sum(v >= 0.5 - 1e-6 and source in on for source, v in own.items()) for own in self.synapses]
        strength = [overlap[column] * self.boost[column] for column in self.columns]
        winners = sorted(self.columns, key=lambda column: (strength[column], column))[-self.given.winners :]
        active = sorted(column for column in winners if strength[column] >= 6)
        self.inhibitions += len(active) < sum(value >= 6 for value in strength)
        return on, overlap, active

    def probabilities(self, active):
        powers = [math.exp(sum(self.weights[column][label] for column in active)) for label in (0, 1)]
        return [power / sum(powers) for power in powers]

    def learn(self, window, label):
        on, overlap, active = self.activate(window)
        self.t += 1
        for column in active:
            self.add(column, lambda source: 0.14 if source in on else -0.02)
            self.lift(column)
        period = min(self.t, self.given.duty_period)
        for column in self.columns:
            self.overlap_duty[column] += ((overlap[column] > 0) - self.overlap_duty[column]) / period
            self.active_duty[column] += ((column in active) - self.active_duty[column]) / period
            if self.overlap_duty[column] < self.floor:
                self.bumps += 1
                self.add(column, lambda source: 0.05)
            self.boost[column] = np.exp(
                7 * (self.given.density - self.active_duty[column])
            )  # ties hang on the last bit
        if self.t % 50 == 0:
            self.floor = 0.2 * max(self.overlap_duty)
        chances = self.probabilities(active)
        for column in active:
            for side in (0, 1):
                self.weights[column][side] += 0.001 * ((side == label) - chances[side])
        return active


@pytest.mark.parametrize(("sparsity", "exercised"), [(0.15, "bumps"), (0.9, "inhibitions")])
def test_every_step_matches_the_plain_reading(sparsity, exercised):
    rng = np.random.default_rng(5)
    given = Parameters(bits=60, rows=20, duty_period=70, sparsity=sparsity)
    wiring = Wiring.random(3, LENGTH, given, rng)
    permanences = rng.random(wiring.inputs.shape)
    learner, plain = Learner(wiring, given, permanences), Plain(given, wiring, permanences)
    windows = rng.choice(3, (160, LENGTH), p=[0.85, 0.1, 0.05])

    for window in windows:
        label = bool((window == 2).any())
        assert sorted(learner.learn(window, label)) == plain.learn(window, label)
        expected = [value for own in plain.synapses for value in own.values()]
        np.testing.assert_allclose(learner.permanences[wiring.inputs >= 0], expected, atol=1e-12)
        np.testing.assert_allclose(learner.boost, plain.boost)
        np.testing.assert_allclose(learner.weights, plain.weights, atol=1e-12)

    assert getattr(plain, exercised) > 0
    assert learner.weights.any()
    assert learner.frozen()(windows[:20]) == pytest.approx(
        [plain.probabilities(plain.activate(w)[2])[1] for w in windows[:20]]
    )


def test_the_default_wiring_follows_the_specification():
    wiring = Wiring.random(50, LENGTH, Parameters(), np.random.default_rng(0))

    assert 67 < wiring.codes.sum(axis=1).mean() < 73
    assert (len(wiring.inputs), Parameters().winners) == (12_450, 1_245)
    for column, inputs in enumerate(wiring.inputs.tolist()):
        bit, place = int((column // 15 + 0.5) * 500 / 830), int((column % 15 + 0.5) * 10 / 15)
        bits, places = range(max(bit - 7, 0), min(bit + 8, 500)), range(max(place - 7, 0), min(place + 8, 10))
        used = {source for source in inputs if source >= 0}
        assert len(used) == (len(bits) * len(places) + 5) // 10
        assert all(source // LENGTH in bits and source % LENGTH in places for source in used)
