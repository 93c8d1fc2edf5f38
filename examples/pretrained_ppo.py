"""Train PPO across many instances, save it, and rank it beside agents that learn from scratch.

Run it as `python examples/pretrained_ppo.py`. It needs the rl extra, and writes ppo.zip.
"""

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger

import bco_gym
from bco_gym.integrations.sb3 import BCOVecEnv

ENV, HORIZON = "BCO-Ball-v0(dim=2)", 50


def pretrain(steps):
    envs = BCOVecEnv(ENV, 16, horizon=HORIZON, history=4, scored=False)
    settings = {"n_steps": HORIZON, "batch_size": 200, "n_epochs": 5, "gamma": 0.8, "learning_rate": 2e-3}
    model = PPO("MlpPolicy", envs, seed=0, **settings)
    model.set_logger(Logger(None, []))
    model.learn(steps).save("ppo.zip")
    return "pretrained=sb3-policy(path='ppo.zip', history=4)"


if __name__ == "__main__":
    torch.set_num_threads(1)
    agents = [pretrain(steps=100_000), "ppo", "cma-es", "auto"]
    bco_gym.evaluate(agents, envs=[ENV], horizon=HORIZON, seeds=20).show()
