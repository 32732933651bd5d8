"""`twa keep` on results as an earlier release left them."""

import pytest
from helpers.support import RUN, build, everywhere, project_in

from twa.paper.staleness.due import is_outdated
from twa.paper.staleness.frozen import frozen_folders
from twa.paper.staleness.keeping import keep, keepable
from twa.system.files import read_json, write_json

SEARCH = {"variants": {"tuned": {"search": {"training.lr": [0.01, 0.02]}}}}


def from_an_earlier_release(project):
    for folder in frozen_folders(project, project.results):
        place = project.results / folder
        (place / "lineage.json").unlink()
        frozen = read_json(place / "settings.json")
        frozen["code"] = dict.fromkeys(frozen["code"], "earlier")
        if "versions" in frozen:
            frozen["versions"] = dict.fromkeys(frozen["versions"], "earlier")
        write_json(place / "settings.json", frozen)


def keep_all(project):
    for folder in keepable(project, [project.results]):
        keep(project, folder, "an upgrade")


def test_a_kept_search_stays_and_its_results_still_follow_a_new_training(tmp_path):
    project, run = project_in(tmp_path, SEARCH), RUN.replace("erm", "erm+tuned")
    build(project, f"{run}/last")
    from_an_earlier_release(project)
    assert is_outdated(project, f"{run}/last")
    keep_all(project)
    assert not is_outdated(project, f"{run}/last")
    build(project, run.replace("+tuned", "+tuned@last"))  # The training that `last` judged.
    assert is_outdated(project, f"{run}/last")


@pytest.mark.parametrize(("precision", "is_due"), [("float32", False), ("bfloat16", True)])
def test_a_training_is_kept_if_the_precision_now_named_is_the_one_it_had(
    tmp_path, precision, is_due
):
    build(project_in(tmp_path), f"{RUN}/last")
    project = project_in(tmp_path, everywhere(training={"precision": precision}))
    from_an_earlier_release(project)
    keep_all(project)
    assert is_outdated(project, f"{RUN}/last") == is_due
