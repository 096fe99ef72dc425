"""What a fit predicts at some inputs. All these kinds have the same methods."""

from .binomial_prediction import BinomialPrediction, ExpectedSuccesses
from .count_prediction import CountPrediction
from .gamma_prediction import GammaPrediction
from .log_prediction import LogPrediction
from .prediction import Prediction

Distribution = Prediction | LogPrediction | CountPrediction | GammaPrediction | BinomialPrediction
# What `without_noise` gives.
CurveDistribution = Prediction | LogPrediction | ExpectedSuccesses
