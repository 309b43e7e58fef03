import pickle

import pytest
import torch

from tupa_fast.embedders.state_dicts import read_state_dict


@pytest.fixture
def weights():
    torch.manual_seed(0)
    layer = torch.nn.Linear(3, 4).state_dict()
    layer.update(view=layer["weight"].T[1:], half=layer["bias"].half())
    return layer


@pytest.mark.parametrize("zipped", [False, True])
def test_both_of_pytorchs_formats_are_read(weights, tmp_path, zipped):
    torch.save(weights, tmp_path / "a.pkl", _use_new_zipfile_serialization=zipped)
    torch.testing.assert_close(read_state_dict(tmp_path / "a.pkl"), dict(weights), atol=0, rtol=0)


def test_a_file_that_is_cut_off_anywhere_is_refused(weights, tmp_path):
    path = tmp_path / "a.pkl"
    torch.save(weights, path, _use_new_zipfile_serialization=False)
    whole = path.read_bytes()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises((EOFError, pickle.UnpicklingError)):
            read_state_dict(path)
