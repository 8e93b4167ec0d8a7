import os

import pytest
import torch

pytest.register_assert_rewrite("shapes")


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    """Runs a test on each back end, with that as the default device and a fixed seed."""
    if request.param == "cuda" and not torch.cuda.is_available():
        (pytest.fail if os.environ.get("PENUMBRA_REQUIRE_GPU") else pytest.skip)("there is no GPU")
    torch.manual_seed(0)
    with torch.device(request.param):
        yield request.param
