"""What a fit predicts at some inputs. All three kinds have the same methods."""

from .count_prediction import CountPrediction
from .log_prediction import LogPrediction
from .prediction import Prediction

Distribution = Prediction | LogPrediction | CountPrediction
