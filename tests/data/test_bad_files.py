"""Files that pass the download's checks, and are damaged or harmful all the same."""

import os
import pickle
import tarfile
import tracemalloc
import zipfile

import numpy as np
import pytest
from helpers import miniatures
from helpers.miniatures import placed
from helpers.miniatures.publishers import FACES, encoded, write_tar, write_zip
from helpers.support import build, project_in

from twa.data.downloads.archives import members
from twa.data.images import Photo, decoded
from twa.data.pickles import read_pickle
from twa.data.pixels import square
from twa.data.store import Dataset, Store, write_store
from twa.errors import UserError

PHOTO = "test/labeled_images/7/bus/80020003.jpg"


def prepare(tmp_path, dataset, **options):
    changes = {"datasets": {dataset: options}}
    return Store(build(project_in(tmp_path, placed(tmp_path / "raw"), changes), f"data/{dataset}"))


def clear_with(tmp_path, changes):
    """A miniature whose test archive has other contents. None removes a member."""
    miniatures.clear(tmp_path / "raw", classes=2)
    file = tmp_path / "raw/clear10/clear10-test.zip"
    with zipfile.ZipFile(file) as archive:
        contents = {name: archive.read(name) for name in archive.namelist()}
    assert contents.keys() >= changes.keys()
    write_zip(file, {name: c for name, c in (contents | changes).items() if c is not None})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"not an image", r"is corrupt \(not a known format"),
        (encoded(np.arange(3072).reshape(32, 32, 3) % 251, "JPEG")[:-200], "is corrupt.*truncated"),
        (None, "is missing"),
    ],
    ids=["text", "cut", "missing"],
)
def test_a_corrupt_image_is_named_and_can_be_left_out(tmp_path, caplog, content, message):
    clear_with(tmp_path, {PHOTO: content})
    with pytest.raises(UserError, match=f"{PHOTO}.*{message}.*skip_corrupt"):
        prepare(tmp_path, "clear10", size=8)
    assert not (tmp_path / "results/data/clear10/store.json").exists()
    store = prepare(tmp_path, "clear10", size=8, skip_corrupt=True)
    assert [domain.n for domain in store.domains] == [8] * 6 + [7] + [8] * 3
    assert PHOTO in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("class_names.txt", None, "has no class_names.txt"),
        ("class_names.txt", "baseball\ntram", "do not list the same classes"),
        ("labeled_metadata.json", None, "not CLEAR's release of 2022"),
        ("labeled_metadata.json", '{"1": {}}', "does not describe bucket 2"),
        ("labeled_metadata/3/bus.json", None, "3/bus.json is missing"),
        ("labeled_metadata/3/bus.json", '{"1": ', "3/bus.json in .* is damaged"),
    ],
)
def test_damaged_metadata_is_named(tmp_path, name, content, message):
    clear_with(tmp_path, {f"test/{name}": content})
    with pytest.raises(UserError, match=message):
        prepare(tmp_path, "clear10", size=8)


def test_class_names_may_have_been_saved_on_windows(tmp_path):
    clear_with(tmp_path, {"test/class_names.txt": "\ufeffbus\r\nbaseball \r\nBACKGROUND\r\n\r\n"})
    assert prepare(tmp_path, "clear10", size=8).classes == ["baseball", "bus"]


@pytest.mark.parametrize(
    ("dataset", "write", "path"),
    [
        ("clear10", lambda raw: miniatures.clear(raw, classes=2), "clear10/clear10-test.zip"),
        ("fmow", miniatures.fmow, "fmow/fmow_v1.1.tar.gz"),
        ("portraits", miniatures.portraits, f"portraits/{FACES}.tar.gz"),
        ("huffpost", miniatures.huffpost, "huffpost/huffpost.pkl"),
        ("huffpost", lambda raw: miniatures.huffpost(raw, "hdf5"), "huffpost/huffpost.hdf5"),
        ("rmnist15", miniatures.mnist, "mnist/t10k-images-idx3-ubyte.gz"),
        ("elec2", miniatures.elec2, "elec2/X.npy"),
        ("elec2", miniatures.elec2, "elec2/indices.json"),
        ("arxiv-cs", miniatures.arxiv_cs, "arxiv_cs/cs.DB.tsv.xz"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_cut_off_file_is_named(tmp_path, dataset, write, path):
    write(tmp_path / "raw")
    file = tmp_path / "raw" / path
    os.truncate(file, file.stat().st_size * 2 // 3)
    with pytest.raises(UserError, match=f"{path}.*(cut off|damaged|not a whole)"):
        prepare(tmp_path, dataset)


def test_a_tar_archive_with_a_wrong_sum_is_refused(tmp_path):
    write_tar(tmp_path / "set.tar.gz", {"one": b"1"})
    content = bytearray((tmp_path / "set.tar.gz").read_bytes())
    content[-5] ^= 1
    (tmp_path / "set.tar.gz").write_bytes(content)
    with pytest.raises(UserError, match="CRC"), members(tmp_path / "set.tar.gz", tmp_path):
        pass


def test_fmow_without_its_metadata_says_so(tmp_path):
    (tmp_path / "raw/fmow/fmow_v1.1/images").mkdir(parents=True)
    with pytest.raises(UserError, match=r"fmow_v1.1 has no rgb_metadata.csv"):
        prepare(tmp_path, "fmow")


def test_a_stray_row_of_fmows_table_is_not_allowed_to_shift_the_images(tmp_path):
    (tmp_path / "raw/fmow/fmow_v1.1").mkdir(parents=True)
    table = "split,category,timestamp\n,,\ntrain,zoo,2002-01-01T00:00:00Z\n"
    (tmp_path / "raw/fmow/fmow_v1.1/rgb_metadata.csv").write_text(table)
    with pytest.raises(UserError, match="row 2 has no split"):
        prepare(tmp_path, "fmow")


def test_another_datasets_pickle_is_refused(tmp_path):
    miniatures.arxiv(tmp_path / "raw")
    (tmp_path / "raw/arxiv").rename(tmp_path / "raw/huffpost")
    (tmp_path / "raw/huffpost/arxiv.pkl").rename(tmp_path / "raw/huffpost/huffpost.pkl")
    with pytest.raises(UserError, match=r"huffpost.pkl is not laid out .*headline"):
        prepare(tmp_path, "huffpost")


@pytest.mark.parametrize("name", ["set.zip", "set.tar"])
def test_an_archive_writes_nothing_and_links_to_nothing(tmp_path, name):
    (tmp_path / "private").write_text("not part of the archive")
    file = tmp_path / "raw" / name
    file.parent.mkdir()
    contents = {"../outside": b"1", str(tmp_path / "absolute"): b"2", "top/inside": b"3"}
    if name == "set.zip":
        write_zip(file, contents)
    else:
        with tarfile.open(file, "w") as archive:
            link = tarfile.TarInfo("top/link")
            link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path / "private")
            archive.addfile(link)
            for member in contents:
                archive.addfile(tarfile.TarInfo(member))
    before = set(tmp_path.rglob("*"))
    with members(file, file.parent) as files:
        assert dict(files).keys() == {"top/inside", str(tmp_path / "absolute")}
        assert set(tmp_path.rglob("*")) == before


class Calling:
    def __init__(self, *call):
        self.call = call

    def __reduce__(self):
        return self.call


def test_a_pickle_may_call_nothing(tmp_path):
    file = tmp_path / "set.pkl"
    file.write_bytes(pickle.dumps({2012: Calling(os.mkdir, (str(tmp_path / "made"),))}))
    with pytest.raises(UserError, match=r"refers to \w+\.mkdir, and only plain data"):
        read_pickle(file)
    assert not (tmp_path / "made").exists()
    file.write_bytes(pickle.dumps(Calling(np.ndarray, ((1,), "u1", b"0"))))
    with pytest.raises(UserError, match="damaged"):
        read_pickle(file)


def test_pickles_of_numpy_1_and_of_wild_times_enumeration_are_read(tmp_path):
    old = pickle.dumps({"split": np.array(["a", "bc"])}, 0).replace(b"numpy._core", b"numpy.core")
    (tmp_path / "set.pkl").write_bytes(old.replace(b"Vsplit\n", b"cdata.utils\nMode\n(I2\ntR"))
    assert read_pickle(tmp_path / "set.pkl")[2].tolist() == ["a", "bc"]


def test_a_photo_is_scaled_and_its_centre_kept(tmp_path):
    pixels = np.zeros((40, 120, 3))
    pixels[:20, 30:90, 0] = pixels[20:, 30:90, 2] = 200
    (tmp_path / "wide.png").write_bytes(encoded(pixels))
    with members(tmp_path, tmp_path) as files:
        [chunk] = decoded([Photo("1", 0, files, "wide.png")], square(10), 1, False)
    assert chunk.inputs[0, :, 0].tolist() == [[200] * 10, [0] * 10, [0] * 10]
    assert chunk.inputs[0, :, -1].tolist() == [[0] * 10, [0] * 10, [200] * 10]


def test_memory_does_not_grow_with_the_number_of_images_nor_the_data_with_threads(tmp_path):
    random = np.random.default_rng(0)
    contents = {f"{n}.bmp": encoded(random.integers(0, 256, (48, 48, 3)), "BMP") for n in range(9)}
    write_zip(tmp_path / "set.zip", contents)

    def peak_and_fingerprint(count, threads):
        with members(tmp_path / "set.zip", tmp_path) as files:
            photos = [Photo("1", n % 2, files, f"{n % 9}.bmp") for n in range(count)]
            dataset = Dataset(["a", "b"], decoded(photos, square(48), threads, False))
            tracemalloc.start()
            write_store(tmp_path / "store", "images", {"1": 1}, dataset)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
        return peak, Store(tmp_path / "store").fingerprint

    few, many = peak_and_fingerprint(400, 1), peak_and_fingerprint(1200, 1)
    assert many[0] < 1.2 * few[0]
    assert peak_and_fingerprint(400, 4)[1] == few[1]
