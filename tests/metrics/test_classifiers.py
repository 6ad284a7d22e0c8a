import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from cmcs.metrics.classifiers import logistic_regression, svm_predictions


@pytest.fixture(params=[2, 3, 12])
def unbalanced(request):
    rng = np.random.default_rng(0)
    labels = np.minimum(*rng.integers(request.param, size=(2, 3_000)))
    return labels[:, None] * [1, -0.2, 0] + rng.normal(1, 0.7, (3_000, 3)), labels


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.filterwarnings("ignore:Setting penalty=None")
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"penalty": 1, "balanced": False}, {}),
        ({"penalty": 0, "balanced": True}, {"C": np.inf, "class_weight": "balanced"}),
    ],
)
def test_logistic_regression(unbalanced, ours, theirs):
    inputs, labels = unbalanced
    inputs = (inputs - inputs.mean(axis=0)) / inputs.std(axis=0)
    probabilities = np.exp(logistic_regression(inputs, labels, **ours)(inputs)).T
    oracle = LogisticRegression(**theirs).fit(inputs, labels).predict_proba(inputs)
    np.testing.assert_allclose(probabilities, oracle, atol=1e-3)


@pytest.mark.parametrize("scale", [0.01, 1, 30])
def test_svm(unbalanced, scale):
    inputs, labels = scale * unbalanced[0][:, :1], unbalanced[1]
    svm = LinearSVC(C=0.01, class_weight="balanced", dual=False, tol=1e-8).fit(inputs, labels)
    predicted = svm_predictions(inputs[:, 0], labels, inputs[:, 0])
    assert np.mean(predicted == svm.predict(inputs)) > 0.999
