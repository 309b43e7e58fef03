import pytest
import torch

from tupa_fast.exporting.rounding import round_rows, round_to_entropy, round_with_feedback
from tupa_fast.runtime.archive import Archive
from tupa_fast.runtime.manifest import Manifest


@pytest.mark.parametrize("bits", [3.0, 4.5])
@pytest.mark.parametrize("tails", [5.0, 1000.0])
def test_an_archive_stores_weights_in_about_their_bits(bits, tails, tmp_path):
    torch.manual_seed(0)
    integers = round_to_entropy(torch.distributions.StudentT(tails).sample((500, 400)), 63, bits).integers
    Archive(Manifest({}, 0), b"", integers.numpy().tobytes(), {}).write(tmp_path / "model")
    assert 8 * (tmp_path / "model").stat().st_size / integers.numel() == pytest.approx(bits, abs=0.12)


def test_feedback_cuts_the_error_on_unseen_inputs():
    torch.manual_seed(0)
    weights, mixing = torch.randn(50, 300), torch.randn(300, 300) * torch.logspace(0, -2, 300)[:, None]
    seen, unseen = torch.randn(2, 3000, 300) @ mixing
    plain = round_rows(weights, 63, 3.0)
    corrected = round_with_feedback(weights, plain.steps, 63, seen)
    before, after = ((unseen @ (rounded.values() - weights).T).square().mean() for rounded in (plain, corrected))
    assert after < before / 2
