from types import SimpleNamespace

import numpy as np
import pytest
from helpers.support import PLUGINS, metrics, project_in

from twa.strategies.backtest import mean_gain, periods_tested, plan_origins
from twa.strategies.candidates import CANDIDATES, Candidate

STEADY = [10 * period for period in range(12)]


def results(folder, degrees, strategies, targets=None, **dataset):
    recipe = {
        "when": {"dataset": "turning"},
        "training": {"steps": 400, "batch": 128, "lr": 0.05, "evaluate_every": 400},
        "recording": {"zone": 100, "snapshots": 4},
    }
    entry = {"module": str(PLUGINS / "turning.py"), "degrees": degrees, **dataset}
    project = project_in(folder, {"datasets": {"turning": entry}, "recipes": {"turning": recipe}})
    run = f"runs/turning/linear/{targets or len(degrees)}/erm/seed0"
    return [metrics(project, f"{run}/{strategy}") for strategy in strategies]


def test_steady_drift_is_followed_past_the_newest_source(tmp_path):
    auto, latest, uniform = results(tmp_path, STEADY, ["auto", "latest", "uniform"])
    assert auto["accuracy"] > latest["accuracy"] + 2 > uniform["accuracy"] + 10
    assert min(auto["domains"][0]["coefficients"]) < 0
    assert "trend" in auto["notes"]["reason"]
    assert "stopped at 9 and at 10" in auto["notes"]["reason"]
    assert auto["sources"][0]["coefficients"] == [0.25] * 4 + [0] * 4


def test_with_shuffled_times_it_stays_with_the_plain_average(tmp_path):
    auto, uniform = results(tmp_path, STEADY, ["auto", "uniform"], shuffled=True)
    assert auto["accuracy"] == uniform["accuracy"]
    assert "no blend did clearly better" in auto["notes"]["reason"]


RISE = [0, 15, 30, 45, 60, 75, 90, 105, 120]


def test_drift_that_has_stopped_costs_nothing_against_the_newest_expert(tmp_path):
    auto, latest = results(tmp_path, [*RISE, 120, 120, 120], ["auto", "latest"])
    assert auto["accuracy"] > latest["accuracy"] - 2


def test_drift_that_has_reversed_is_not_carried_on(tmp_path):
    (auto,) = results(tmp_path, [*RISE, 105, 90, 75], ["auto"])
    trends = [each["share"] for each in auto["notes"]["backtest"] if "trend" in each["candidate"]]
    assert trends == [0, 0, 0]


def test_an_odd_last_period_does_not_decide(tmp_path):
    auto, latest, uniform = results(tmp_path, [0] * 10 + [70, 0], ["auto", "latest", "uniform"])
    assert auto["accuracy"] > uniform["accuracy"] - 1 > latest["accuracy"] + 10


def test_the_expert_of_a_short_last_period_is_passed_over(tmp_path):
    degrees = [*STEADY[:10], -90, STEADY[10]]
    auto, latest, uniform = results(tmp_path, degrees, ["auto", "latest", "uniform"], short=11)
    assert "experts/11" not in auto["members"]
    assert auto["accuracy"] > uniform["accuracy"] + 10 > latest["accuracy"] + 20


def test_two_sources_are_too_few_to_leave_the_average(tmp_path):
    auto, uniform = results(tmp_path, [0, 30, 60], ["auto", "uniform"])
    assert auto["accuracy"] == uniform["accuracy"]
    assert "three or more periods" in auto["notes"]["reason"]


def test_an_expert_that_saw_one_class_is_not_trusted(tmp_path):
    auto, latest, uniform = results(
        tmp_path, STEADY, ["auto", "latest", "uniform"], one_class_in=11
    )
    assert auto["accuracy"] == uniform["accuracy"] > latest["accuracy"] + 10
    assert "period 11 has one class" in auto["notes"]["reason"]


def test_a_model_for_use_is_backtested_and_extrapolated_without_targets(tmp_path):
    (auto,) = results(tmp_path, STEADY, ["auto"], targets="none")
    assert "trend" in auto["notes"]["reason"]
    assert "stopped at 10 and at 11" in auto["notes"]["reason"]


@pytest.mark.parametrize("sources", [3, 4, 10, 30, 500])
@pytest.mark.parametrize("horizon", [0, 1, 3, 44])
def test_a_backtest_has_few_origins_and_stays_inside_the_sources(sources, horizon):
    found = plan_origins(sources, horizon)
    assert 1 <= len(set(found)) == len(found) <= 2
    assert max(found) + periods_tested(sources, horizon) == sources


def test_a_trend_continues_a_line_at_uneven_times():
    known, ahead = np.array([0, 0.2, 0.7, 1]), [1.5, 2, 4]
    weights = np.array([99, *(3 * known + 1)])
    assert Candidate("", "line").coefficients(known, ahead) @ weights == pytest.approx([5.5, 7, 13])
    damped = Candidate("", "line", damping=0.5).coefficients(known, [2, 3, 4]) @ weights
    assert damped == pytest.approx([5.5, 6.25, 6.625])
    for candidate in CANDIDATES:
        assert candidate.coefficients(known, ahead).sum(axis=1) == pytest.approx([1, 1, 1])
        assert candidate.coefficients([1.0], ahead).sum(axis=1) == pytest.approx([1, 1, 1])


def test_a_gain_at_one_origin_alone_is_within_its_error():
    def found(*hits, weights=(1, 1)):
        domains = np.arange(3000) // 1000
        folds = [SimpleNamespace(domains=domains, sample_weight=np.full(3000, w)) for w in weights]
        return mean_gain(folds, [100.0 * (np.arange(3000) % 1000 < each) for each in hits])

    assert found(200, 0) == pytest.approx((10, 10))
    assert found(200, 200) == pytest.approx((20, 100 * (0.2 * 0.8 / 5999) ** 0.5))
    assert found(200, 0, weights=(1, 9))[0] == pytest.approx(2)
