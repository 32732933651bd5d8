import pytest
import torch
from helpers.support import assert_same_weights
from safetensors.torch import load_file

from twa.errors import UserError
from twa.system import tensors


def test_a_tree_comes_back_with_its_types_and_ties(tmp_path):
    tied = torch.randn(2, 3, 4, 4).to(torch.bfloat16, memory_format=torch.channels_last)
    tree = {3: (tied, tied, tied[0]), "more": [None, 1.5, torch.tensor(True), torch.empty(0)]}
    tensors.save(tmp_path / "tree", tree)
    loaded = tensors.load(tmp_path / "tree")
    assert loaded[3][0] is loaded[3][1]
    torch.testing.assert_close(loaded[3], tree[3], rtol=0, atol=0)
    assert loaded["more"][:3] == [None, 1.5, True]


def test_a_state_dict_is_an_ordinary_safetensors_file(tmp_path):
    state = dict(sorted(torch.nn.Linear(2, 2).state_dict().items()))
    tensors.save(tmp_path / "weights", state)
    assert_same_weights(dict(sorted(load_file(tmp_path / "weights").items())), state)


@pytest.mark.parametrize("damage", [lambda b: b[:-9], lambda b: b[:-1] + b"\x01", lambda b: b""])
def test_damage_is_detected(tmp_path, damage):
    file = tmp_path / "weights"
    tensors.save(file, {"w": torch.zeros(9)})
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(UserError, match="is damaged"):
        tensors.load(file)


def test_a_later_format_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(tensors, "FORMAT", 2)
        tensors.save(tmp_path / "weights", {"w": torch.zeros(1)})
    with pytest.raises(UserError, match="has format 2"):
        tensors.load(tmp_path / "weights")
