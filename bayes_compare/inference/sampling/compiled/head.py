"""The head of a position: the log precisions, and a noise curve that is a basis. This is `add_noise`
of sampling/general.py, with its gradient."""

import numpy as np

from ....arrays import Array
from ..target import Data
from .arithmetic import add_multiple, dot, helper


def head_arrays(values: Data) -> list[Array]:
    """`hyper`, `noise` and `columns`, from the values of a `Head`."""
    hyper = [values[name] for name in ("centre", "scale", "shape", "rate", "noise group")]
    noise = [
        values[f"noise {name}"] for name in ("singular", "projection", "penalised", "intercept")
    ]
    noise += [np.full(len(noise[0]), each) for each in values["noise level"]]
    columns = np.vstack([values["noise columns"], values["noise offset"]])
    return [np.array(each, float, order="C") for each in (hyper, noise, columns)]


@helper
def head(position: Array, hyper: Array, noise: Array) -> tuple[Array, Array, float]:
    """The log precisions, the noise weights along their axes, and the log prior of both."""
    count, size = hyper.shape[1], noise.shape[1]
    logs, u, value = np.empty(count), np.empty(size), 0.0
    for n in range(count):
        logs[n] = hyper[0, n] + hyper[1, n] * position[n]
        if hyper[1, n] > 0:
            value += hyper[2, n] * logs[n] - hyper[3, n] * np.exp(logs[n])
        else:
            value -= position[n] * position[n] / 2
    log_alpha = dot(hyper[4], logs)
    alpha = np.exp(log_alpha)
    for n in range(size):
        curvature = noise[0, n] * noise[0, n] + alpha * noise[2, n]
        u[n] = noise[0, n] * noise[1, n] / curvature + position[count + n] / np.sqrt(curvature)
        value += (noise[2, n] * (log_alpha - alpha * u[n] * u[n]) - np.log(curvature)) / 2
    level, spare = dot(noise[3], u), noise[6, 0] * position[count] * position[count] / 2
    return logs, u, value + noise[4, 0] * level - noise[5, 0] * np.exp(level) - spare


@helper
def log_precisions(u: Array, columns: Array) -> Array:
    """ln β at each row."""
    total = columns[-1].copy()
    for n in range(len(u)):
        add_multiple(total, u[n], columns[n])
    return total


@helper
def pull_back(
    gradient: Array,
    position: Array,
    hyper: Array,
    noise: Array,
    logs: Array,
    u: Array,
    by_logs: Array,
    by_u: Array,
) -> None:
    """Fill the head of the gradient, given that of the rest of the density by `logs` and by `u`."""
    count, alpha, by_log_alpha = len(logs), np.exp(dot(hyper[4], logs)), 0.0
    by_level = noise[4, 0] - noise[5, 0] * np.exp(dot(noise[3], u))
    for n in range(len(u)):
        prior = alpha * noise[2, n]
        curvature = noise[0, n] * noise[0, n] + prior
        sd, whole = 1 / np.sqrt(curvature), by_u[n] + by_level * noise[3, n] - prior * u[n]
        gradient[count + n] = whole * sd
        by_log_alpha -= whole * prior / curvature * (u[n] - position[count + n] * sd / 2)
        by_log_alpha += (noise[2, n] - prior * u[n] * u[n] - prior / curvature) / 2
    gradient[count] -= noise[6, 0] * position[count]
    for n in range(count):
        whole = (
            by_logs[n] + hyper[4, n] * by_log_alpha + hyper[2, n] - hyper[3, n] * np.exp(logs[n])
        )
        gradient[n] = hyper[1, n] * whole if hyper[1, n] > 0 else -position[n]
