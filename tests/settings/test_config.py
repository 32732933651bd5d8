import json

import pytest
from helpers.support import RUN, everywhere, project_in

from twa.errors import UserError
from twa.paper.jobs.catalogue import description, output_names


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seedz": 1}, "Unknown setting 'seedz'. Did you mean 'seeds'"),
        (everywhere(training={"stpes": 1}), "everywhere.training.stpes'. Did you mean 'steps'"),
        (everywhere(experts={"every": {"step": 1}}), "every.step'. Did you mean 'steps'"),
        (everywhere(training={"lr": "fast"}), r"training.lr': .*number.*\(found 'fast'\)"),
        (everywhere(training={"lr": 0}), "training.lr': .*greater than 0"),
        (everywhere(training={"steps": True}), "not yes or no"),
        (everywhere(training={"steps": 1, "epochs": 1}), "only one of steps and epochs"),
        (everywhere(when={"dataset": "quikstart"}), "when.dataset.*Did you mean 'quickstart'"),
        (everywhere(when={"strategy": "twa"}, training={"lr": 1}), "cannot depend on the strategy"),
        (everywhere(when={"strategy": "twa"}, strategy={"snapshot": 1}), "mean 'snapshots'"),
        (everywhere(methods=["twa"]), "as in 'erm/twa'"),
        ({"models": {"cnn": {"width": [1]}}}, "'models.cnn.width'. Did you mean 'widths'"),
        ({"models": {"mine": {"module": "cnnn"}}}, "no module 'cnnn'"),
        ({"variants": {"v": {"strategy": {"zones": 1}}}}, "variants.v.strategy.zones"),
        ({"only_methods": "erm/twaa"}, "only_methods.*'twaa'"),
        ({"seeds": [1, 1]}, "listed twice"),
        ({"seeds": 0}, "'seeds'"),
    ],
)
def test_a_bad_setting_is_refused_by_name(tmp_path, change, message):
    with pytest.raises(UserError, match=message):
        project_in(tmp_path, change)


def test_a_rate_that_yaml_reads_as_text_is_understood(tmp_path):
    (tmp_path / "config.local.yaml").write_text("variants: {v: {training: {lr: 1e-3}}}")
    assert project_in(tmp_path).job(RUN.replace("erm", "erm+v")).spec.training.lr == 0.001


@pytest.mark.parametrize(
    ("text", "message"),
    [("seeds: 1\nseeds: 2", "line 2: the key 'seeds' is given twice"), ("a:\n\tb: 1", "line 2")],
)
def test_faulty_yaml_is_refused_with_its_line(tmp_path, text, message):
    (tmp_path / "config.local.yaml").write_text(text)
    with pytest.raises(UserError, match=message):
        project_in(tmp_path)


def test_a_later_layer_replaces_the_alternatives_of_an_earlier_one(tmp_path):
    project = project_in(tmp_path, everywhere(training={"epochs": 2, "batch_per_source": 0.8}))
    training = project.job(RUN).spec.training
    assert (training.steps, training.epochs, training.lr) == (None, 2, 0.01)
    assert [training.batch_size(sources) for sources in (30, 35, 41)] == [24, 28, 32]


@pytest.mark.parametrize(
    ("folder", "message"),
    [
        ("runs/blobs/tiny/1-5", "no earlier domain"),
        ("runs/blobs/tiny/6", "no domain '6'; they run from 1 to 5"),
        ("runs/blobs/tiny/5-3", "earlier domain comes first"),
        ("runs/blobs/tiny/5-5", "write '5'"),
        ("runs/blobs/tiny/none", "has no targets"),
        ("runs/blob/tiny/5", "Did you mean 'blobs'"),
        ("runs/blobs/mlp/5", "reads features, but blobs holds images"),
        (f"{RUN}/twaa", "Did you mean 'twa'"),
        (f"{RUN}/twa+k5", "needs 5 snapshots"),
        (f"{RUN}/twa+frozen", "must follow the algorithm's name"),
        (RUN.replace("erm", "erm+k5"), "must follow the strategy's name"),
    ],
)
def test_an_impossible_path_is_refused_with_the_reason(tmp_path, folder, message):
    with pytest.raises(UserError, match=message):
        project_in(tmp_path).job(folder)


def shipped_cells(project):
    for medium in ("tables", "figures"):
        for name in output_names(project, medium):
            for budget in description(project, medium, name, "paper").budgets:
                cells = description(project, medium, name, budget).cells(budget)
                yield [(cell.split, cell.method) for cell in cells if cell.split]


def test_no_two_cells_with_different_settings_share_a_path(tmp_path):
    """Each output is planned on its own, and all must agree on what each folder holds."""
    settings_at = {}
    cells_at = {}
    for cells in shipped_cells(project_in(tmp_path)):
        project = project_in(tmp_path)
        for split, method in cells:
            result = split.result(method, 0)
            assert cells_at.setdefault(result.metrics, (split, method)) == (split, method)
            planned = project.job(result.folder).frozen
            training = project.job(result.run.folder).frozen
            # What the cell takes its training to be, which other strategies share.
            assumed = {key: planned[key] for key in training.keys() - {"folder", "code"}}
            for folder, settings in (result.folder, planned), (result.run.folder, assumed):
                text = json.dumps(settings, sort_keys=True)
                assert settings_at.setdefault(folder, text) == text
    assert len(cells_at) >= 6


def test_budgets_and_variants_have_paths_and_settings_of_their_own(tmp_path):
    shorter = everywhere(when={"budget": "cpu"}, training={"steps": 7})
    project = project_in(tmp_path, shorter, {"budget": "cpu"})
    folders = [RUN, f"cpu/{RUN}", RUN.replace("erm", "erm+frozen")]
    trainings = [project.job(folder).spec.training for folder in folders]
    assert [(t.steps, t.frozen_batchnorm) for t in trainings] == [
        (60, False),
        (7, False),
        (60, True),
    ]
