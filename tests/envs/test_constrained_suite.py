import numpy as np
import pytest

import bco_gym

SUITE = bco_gym.suite("constrained").envs
SEEDS = range(6)


@pytest.mark.parametrize("env_id", SUITE)
def test_the_centre_is_feasible_and_poor_and_a_limit_binds(env_id):
    for seed in SEEDS:
        run = bco_gym.play(env_id, "center", seed=seed)
        assert run.violation == 0 and not run.solver_failed
        assert run.center_penalized_regret > max(0.05 * run.horizon, 4 * run.chance_regret)
        assert np.count_nonzero(run.multipliers) == (2 if "Limits" in env_id else 1)
        assert max(run.problem.cost_bounds) <= 1 + 1e-9
