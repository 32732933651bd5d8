import pytest

from twa.training.valley import find_valley

SPIKED = [3, 2, 1.5, 1.2, 1.1, 1.0, 1.05, 1.1, 1.2, 1.5, 1.2, 1.5, 1.6, 1.7, 1.8, 1.9, 2.0, 2.1]
FLAT = [4, 3, 2, 1, 1, 1, 1, *[2] * 7]


@pytest.mark.parametrize(
    ("losses", "start", "threshold", "segments", "closes_at"),
    [(SPIKED, 5, 1.365, [4, 5, 5, 6, 7, 8, 9, 10], 16), (FLAT, 3, 1.3, [3, 4, 5, 6], 12)],
)
def test_outputs_of_the_original_class(losses, start, threshold, segments, closes_at):
    valley = find_valley(losses, 3, 6, 0.3)
    assert (valley.start, valley.segments) == (start, segments)
    assert valley.threshold == pytest.approx(threshold)
    assert find_valley(losses[:closes_at], 3, 6, 0.3).case == "open"
    assert find_valley(losses[: closes_at + 1], 3, 6, 0.3).case == "closed"


def test_a_loss_that_keeps_falling_gives_the_last_segment():
    valley = find_valley([5, 4, 3, 2, 1], 3, 6, 0.3)
    assert (valley.case, valley.segments) == ("never converged", [4])


def test_late_sampling_takes_the_end_of_the_valley():
    assert find_valley(SPIKED, 3, 6, 0.3).last(3) == [8, 9, 10]
