"""On a miniature with random weights, saved as transformers saves a masked language model."""

import json
import shutil
from pathlib import Path

import pytest
import torch

from twa.data.store import Shape
from twa.errors import UserError
from twa.models import distilbert
from twa.settings.base import checked
from twa.system.runtime import Runtime

transformers = pytest.importorskip("transformers")

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "we", "eat", "soup", "##s"]
TEXTS = ["We eat soups", "soup", "", "we eat\nsomething else, we eat"]
SITE = Runtime(Path())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("miniature")
    sizes = {"dim": 16, "hidden_dim": 16, "n_heads": 2, "n_layers": 1, "initializer_range": 0.5}
    config = transformers.DistilBertConfig(
        vocab_size=len(WORDS), max_position_embeddings=40, **sizes
    )
    transformers.DistilBertForMaskedLM(config).save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(WORDS))
    transformers.DistilBertTokenizerFast.from_pretrained(folder).save_pretrained(folder)
    return folder


def built(folder, **changes):
    settings = distilbert.Settings(weights=str(folder), **changes)
    model = distilbert.build(settings, Shape("text", (), 3), SITE)
    return model.eval(), distilbert.encoder(settings, SITE)


def test_it_is_one_linear_layer_on_the_first_token_of_fully_padded_text(folder):
    model, encode = built(folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    inputs = tokenizer(TEXTS, padding="max_length", max_length=40, return_tensors="pt")
    original = transformers.DistilBertModel.from_pretrained(folder)
    first = original(inputs["input_ids"], inputs["attention_mask"]).last_hidden_state[:, 0]
    weight, bias = model.head.parameters()
    torch.testing.assert_close(model(encode(TEXTS)), first @ weight.T + bias)


def test_its_weights_load_into_transformers(folder):
    model, encode = built(folder)
    bare = transformers.DistilBertModel(transformers.AutoConfig.from_pretrained(folder)).eval()
    bare.load_state_dict(model.bare_state_dict())
    x = encode(TEXTS[:1])
    torch.testing.assert_close(model.features(x), bare(x).last_hidden_state[:, 0])


def test_long_text_is_cut_to_what_the_settings_and_the_network_allow(folder):
    assert built(folder, max_tokens=4)[1](TEXTS[:1]).tolist() == [[2, 5, 6, 3]]
    assert built(folder)[1](["soup " * 99]).shape == (1, 40)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("config.json", {"n_layers": 2}, "16 missing, such as transformer.layer.1"),
        ("config.json", {"model_type": "bert"}, "does not describe a DistilBERT"),
        ("tokenizer.json", {"model": None}, "Cannot read the tokenizer"),
    ],
)
def test_files_that_do_not_fit_are_refused(folder, tmp_path, name, change, message):
    copy = shutil.copytree(folder, tmp_path / "copy")
    (copy / name).write_text(json.dumps(json.loads((copy / name).read_text()) | change))
    with pytest.raises(UserError, match=message):
        built(copy)


def test_one_file_is_not_enough():
    with pytest.raises(UserError, match="name the folder"):
        checked(distilbert.Settings, {"weights": "mine/model.safetensors"}, "models.mine")
