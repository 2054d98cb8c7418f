import os
import subprocess
import sys

import numpy as np
import pytest
from sklearn.linear_model import Lasso

from streamsal.learning.lasso import lasso_codes, lasso_objective


def problem(seed):
    """From few atoms to many more than features; some nearly parallel, one repeated and one empty."""
    rng = np.random.default_rng(seed)
    features, count = rng.choice([3, 20, 90]), rng.choice([3, 17, 64, 130])
    atoms = rng.normal(rng.choice([0, 3]), 1, (count, features))
    atoms /= np.linalg.norm(atoms, axis=1, keepdims=True)
    atoms[1], atoms[2] = -atoms[0], 0
    samples = rng.normal(rng.choice([0, 1]), 1, (40, features)) / np.sqrt(features)
    samples[0] = 0
    return samples.astype(np.float32), atoms.astype(np.float32), float(rng.choice([0.003, 0.05, 0.3]))


@pytest.mark.parametrize("seed", range(60))
def test_codes_meet_the_conditions_for_a_minimum(seed):
    samples, atoms, penalty = problem(seed)
    codes = lasso_codes(samples, atoms, penalty)
    correlations = (samples - codes.astype(float) @ atoms) @ atoms.T
    assert np.abs(correlations).max() <= 1.01 * penalty
    assert correlations[codes != 0] == pytest.approx(penalty * np.sign(codes[codes != 0]), rel=0.01)


def test_the_objective_is_scikit_learns():
    rng = np.random.default_rng(0)
    samples, atoms = rng.normal(0, 0.2, (2, 40, 25)).astype(np.float32)
    theirs = Lasso(0.05 / 25, fit_intercept=False, tol=1e-6, max_iter=10_000).fit(atoms.T, samples.T).coef_
    ours = lasso_codes(samples, atoms, 0.05)
    assert lasso_objective(samples, atoms, ours, 0.05) == pytest.approx(
        lasso_objective(samples, atoms, theirs, 0.05), rel=1e-4
    )


def test_codes_are_the_same_when_just_compiled_and_from_the_cache(tmp_path):
    script = (
        "import numpy as np, sys; from streamsal.learning.lasso import lasso_codes;"
        "samples, atoms = np.split(np.random.default_rng(0).normal(0.1, 0.2, (532, 85)).astype('f4'), [500]);"
        "sys.stdout.buffer.write(lasso_codes(samples, atoms, 0.05).tobytes())"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (subprocess.check_output([sys.executable, "-c", script], env=environment) for _ in range(2))
    assert any(tmp_path.rglob("*.nbc")) and np.array_equal(np.frombuffer(first, "f4"), np.frombuffer(second, "f4"))
